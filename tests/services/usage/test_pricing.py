from datetime import UTC, datetime

from genai_prices import Usage, calc_price
from genai_prices.data import providers

from turnlog.events.usage import NANO_PER_USD, Charge
from turnlog.runtime.models.pricing import priced

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def test_a_price_is_the_one_that_the_library_works_out():
    kinds = {
        (provider.id, *vars(model.get_prices(NOON))): (provider.id, model.id)
        for provider in providers
        for model in provider.models
        if model.is_match(model.id)
    }
    assert len(kinds) > 20
    for provider, model in [*kinds.values(), ("anthropic", "claude-sonnet-4-5"), ("google", "gemini-2.5-pro")]:
        for given in (9_001, 300_007):
            usage = Usage(input_tokens=given, output_tokens=503, cache_read_tokens=7_001, cache_write_tokens=1_009)
            theirs = calc_price(usage, model, provider_id=provider, genai_request_timestamp=NOON).total_price
            ours = priced(Charge(f"{provider}:{model}", given, 503, 7_001, 1_009), int(NOON.timestamp() * 1000), "")
            assert ours.cost_nano_usd == round(theirs * NANO_PER_USD), (provider, model)
