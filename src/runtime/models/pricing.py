"""The price of one request, from the list that comes with genai-prices. Nothing is fetched."""

from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from ...events.usage import NANO_PER_USD, Charge

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo


def priced(charge: Charge, at: int, url: str) -> Charge:
    """Prices rise with a request's size, so never price a sum. The first call loads the list: use a thread.

    The library's own sum takes half a millisecond, which would be most of an import. A test holds this one to it.
    """
    from genai_prices.types import calc_unit_price

    if not (model := _listed(charge.model, url)):
        return charge
    rates = vars(model.get_prices(datetime.fromtimestamp(at / 1000, UTC)))
    cached = {"cache_read_mtok": charge.cache_read_tokens, "cache_write_mtok": charge.cache_write_tokens}
    counts = {rate: count for rate, count in cached.items() if rates.get(rate) is not None}
    if (fresh := charge.input_tokens - sum(counts.values())) < 0:  # the counts contradict each other
        return charge
    counts |= {"input_mtok": fresh, "output_mtok": charge.output_tokens}
    counts["requests_kcount"] = 1000  # one request, whose rate is for a thousand and not a million
    costs = (calc_unit_price(rates.get(rate), count, charge.input_tokens, 10**6) for rate, count in counts.items())
    return replace(charge, cost_nano_usd=round(sum(costs, Decimal()) * NANO_PER_USD))


@lru_cache(maxsize=256)
def _listed(model: str, url: str) -> "ModelInfo | None":
    """The prices of the host at `url` hold if the list has them. Any other server may be a proxy, so there those of
    the provider in the model's name do.
    """
    from genai_prices import Usage, calc_price

    provider, _, name = model.partition(":")
    sellers: list[dict[str, Any]] = [{"provider_api_url": url}, {"provider_id": provider}]
    if not name:  # a recorded turn may name its model alone
        name, sellers = model, [{}]
    for seller in sellers:
        with suppress(LookupError, ValueError):  # an unknown seller or model
            return calc_price(Usage(), name, **seller).model
    return None
