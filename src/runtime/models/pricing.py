"""The price of one request, from the list that comes with genai-prices. Nothing is fetched."""

from datetime import UTC, datetime

from msgspec.structs import replace

from ...events.usage import NANO_PER_USD, Charge


def priced(charge: Charge, at: int, url: str | None = None) -> Charge:
    """Prices rise with a request's size, so never price a sum. The first call loads the list: use a thread.

    The `url` that answered says whose prices hold, because any server can take a known model's name.
    Without one, the provider in the model's name does.
    """
    from genai_prices import Usage, calc_price

    provider, _, name = charge.model.partition(":")
    when = datetime.fromtimestamp(at / 1000, UTC)
    try:
        usage = Usage(
            input_tokens=charge.input_tokens,
            output_tokens=charge.output_tokens,
            cache_read_tokens=charge.cache_read_tokens,
            cache_write_tokens=charge.cache_write_tokens,
        )
        if url is None:
            price = calc_price(usage, name, provider_id=provider, genai_request_timestamp=when)
        else:
            price = calc_price(usage, name, provider_api_url=url, genai_request_timestamp=when)
    except (LookupError, ValueError):  # an unknown model or server, or counts that contradict each other
        return charge
    return replace(charge, cost_nano_usd=round(price.total_price * NANO_PER_USD))
