import asyncio

from litestar import get

from ...projections import results as result_view
from ...services.audit.story import proofs
from ...services.signing import envelopes, keys
from ...wire.proofs import Proof, PublicKey
from ..access import READ
from ..bounds import FOR_AGENTS
from ..request import ApiRequest, Id


@get("/api/results/{id:str}/proof", opt=READ | FOR_AGENTS)
async def get_result_proof(request: ApiRequest, id: Id) -> Proof:
    """How a result came to be, signed with the home's key. It is refused if anything that it rests on was altered."""
    store = await request.swept()
    result_view.get(store.db, id)  # so that asking for nothing makes no key
    signer = await keys.in_use(store)
    return envelopes.seal(await asyncio.to_thread(proofs.statement, store.home, id), signer)


@get("/api/key", opt=READ | FOR_AGENTS)
async def get_key(request: ApiRequest) -> PublicKey:
    """The public key that checks the proofs which the home makes now."""
    return keys.shown((await keys.in_use(request.store)).public)
