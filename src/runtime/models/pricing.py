"""The price of one request, from the list that comes with genai-prices. Nothing is fetched."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from ...events.usage import NANO_PER_USD, Charge


def priced(charge: Charge, at: int, url: str) -> Charge:
    """Prices rise with a request's size, so never price a sum. The first call loads the list: use a thread.

    The prices of the host at `url` hold if the list has them. Any other server may be a proxy, so there those of
    the provider in the model's name do.
    """
    from genai_prices import Usage, calc_price

    provider, _, name = charge.model.partition(":")
    when = datetime.fromtimestamp(at / 1000, UTC)
    sellers: list[dict[str, Any]] = [{"provider_api_url": url}, {"provider_id": provider}]
    if not name:  # a recorded turn may name its model alone
        name, sellers = charge.model, [{}]
    for seller in sellers:
        with suppress(LookupError, ValueError):  # an unknown seller or model, or counts that contradict each other
            usage = Usage(
                input_tokens=charge.input_tokens,
                output_tokens=charge.output_tokens,
                cache_read_tokens=charge.cache_read_tokens,
                cache_write_tokens=charge.cache_write_tokens,
            )
            price = calc_price(usage, name, genai_request_timestamp=when, **seller)
            return replace(charge, cost_nano_usd=round(price.total_price * NANO_PER_USD))
    return charge
