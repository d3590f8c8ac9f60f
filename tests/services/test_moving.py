import pytest

from tests.support.daemon import A


@pytest.mark.parametrize(("inward", "outward"), [("approval_required", None), (None, "approval_required")])
async def test_a_moved_agent_keeps_its_holds_and_denials(api, inward, outward):
    await api.ok("POST", "/api/teams", {"id": "other"})
    await api.set_posture("user", "assistant", inward)
    before = await api.set_posture("assistant", "user", outward)
    for team in ("other", "home"):
        await api.ok("PATCH", A, {"teamId": team})
        assert (await api.read(f"/api/teams/{team}/policy"))["edges"] == before["edges"]
        assert (await api.post(f"{A}/runs", json={"message": "Hello"})).status_code == (202 if inward else 403)
