"""What an auditor is handed: a period's report, the audit page, and who decided."""

import csv
import io
import sqlite3
from contextlib import closing

import pytest

from tests.support.daemon import A, Api
from turnlog.wire.errors import Damaged


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


async def test_a_report_has_each_step_of_its_period_under_its_heading(api, scripted, audit):
    await api.ok("POST", "/api/tokens", {"label": "earlier"})
    start = (await api.events())[-1]["position"] + 1
    await api.set_posture("assistant", "user", "approval_required")
    await api.ok("PATCH", A, {"holdTools": ["list_files"]})
    token = (await api.ok("POST", "/api/tokens", {"label": "phone"}))["token"]
    async with Api(api.home, api.url, token) as phone:
        for name, verb in (("yes.txt", "approve"), ("no.txt", "deny")):
            (api.workspace / name).write_text(name)
            scripted.call("deliver_file", path=name)
            scripted.say("Done")
            await api.run("Secret request")
            (hold,) = await api.pending()
            await phone.ok("POST", f"/api/approvals/{hold['id']}/{verb}", {"reason": "Secret reason"})
            await phone.get(f"/api/results/{hold['resultId']}/download")
        scripted.call("list_files")
        await api.run("Look")
        (call,) = await api.pending()
        await phone.ok("POST", f"/api/approvals/{call['id']}/cancel", {})
    end = (await api.events())[-1]["position"]
    await api.ok("POST", "/api/tokens", {"label": "later"})

    text = audit("report", "--since", start, "--until", end, "--format", "csv")
    rows = rows_of(text)
    assert [(row["section"], row["who"], row["subject"]) for row in rows if row["subject"]] == [
        ("Files made", "Agent assistant", "yes.txt"),
        ("Files made", "Agent assistant", "no.txt"),
        ("Files held", "Agent assistant", "yes.txt"),
        ("Files held", "Agent assistant", "no.txt"),
        ("Files approved", "device phone", "yes.txt"),
        ("Files denied", "device phone", "no.txt"),
        ("Files taken", "device phone", "yes.txt"),
        ("Tool calls decided", "device phone", "list_files"),
        ("Erasures", "device phone", "no.txt"),
    ]
    others = [row["section"] for row in rows if not row["subject"]]
    assert others == ["Period", "Verify", "Policy changes", "Credential changes", "Cost"]
    assert [row["agent"] for row in rows if row["type"] == "policy.changed"] == [""]
    assert "Secret reason" not in text and "earlier" not in text and "later" not in text
    served = await api.get("/audit/report", params={"since": start, "until": end, "format": "csv"})
    assert rows_of(served.text)[2:] == rows[2:]


async def test_what_users_wrote_stays_text_in_both_formats(api, audit, tmp_path):
    await api.deliver("=1+1.txt", b"a")
    await api.ok("POST", "/api/tokens", {"label": "<img src=x>\u202e"})
    page = audit("report")
    assert "&lt;img src=x&gt;\\u202e" in page and "<img" not in page and "\u202e" not in page
    audit("report", "-o", tmp_path / "march.csv")
    assert "'=1+1.txt" in [row["subject"] for row in rows_of((tmp_path / "march.csv").read_text())]
    with pytest.raises(FileExistsError):
        audit("report", "-o", tmp_path / "march.csv")


async def test_the_report_of_an_altered_log_is_written_says_so_and_fails(api, home, audit, tmp_path):
    await api.ok("POST", "/api/tokens", {"label": "phone"})
    with closing(sqlite3.connect(home / "turnlog.db")) as db, db:
        db.execute("UPDATE events SET state = CAST(replace(CAST(state AS TEXT), 'phone', 'other') AS BLOB)")
    with pytest.raises(Damaged):
        audit("report", "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "The home is damaged" in page and "ALTERED" in page and "cannot be counted" in page


async def test_the_audit_page_filters_pages_and_keeps_what_was_mistyped(api, monkeypatch):
    monkeypatch.setattr("turnlog.api.web.audit.PAGE_EVENTS", 1)
    for name in ("a.txt", "b.txt"):
        await api.deliver(name, b"x")
    wanted = {"agent": "Assistant", "type": "result.published", "since": "this week"}
    page = (await api.get("/audit", params=wanted)).text
    assert "Captured b.txt" in page and "a.txt" not in page
    older = (await api.get(page.split('">Older')[0].rpartition('href="')[2].replace("&amp;", "&"))).text
    assert "Captured a.txt" in older and "b.txt" not in older and "Older" not in older
    refused = await api.get("/audit", params={"since": "soon"})
    assert refused.status_code == 400 and 'value="soon"' in refused.text and "neither a position" in refused.text


async def test_an_approval_names_the_device_that_decided_even_once_it_is_revoked(api, cli):
    await api.set_posture("assistant", "user", "approval_required")
    (api.workspace / "a.txt").write_text("a")
    await api.run("/deliver a.txt")
    (hold,), issued = await api.pending(), await api.ok("POST", "/api/tokens", {"label": "phone"})
    async with Api(api.home, api.url, issued["token"]) as phone:
        await phone.ok("POST", f"/api/approvals/{hold['id']}/deny", {})
    await api.ok("DELETE", f"/api/tokens/{issued['id']}")
    assert "by device phone" in (await cli("approval", "show", hold["id"])).out


async def test_an_end_users_token_has_its_label_until_that_is_erased(api, audit):
    issued = await api.ok("POST", "/api/tokens", {"label": "Ann's app", "agentId": "assistant", "userId": "ann"})
    async with Api(api.home, api.url, issued["token"]) as app:
        await app.run("Hello")

    def asker():
        return audit("log", "--type", "run.accepted", "--json")[0]["who"]

    assert asker() == "device Ann's app"
    assert "Agent assistant, user ann" in (await api.get("/audit", params={"at": "now"})).text
    await api.ok("DELETE", "/api/users/ann")
    assert asker() == "device end user"
