import os
import re
import sys
from pathlib import Path

from tests.support.daemon import eventually


def small_pdf():
    page = b"BT /F1 18 Tf 20 40 Td (Quarterly report) Tj ET"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 100]/Contents 4 0 R/Resources<</Font<</F1 5 0 R>>>>>>",
        b"<</Length %d>>\nstream\n%b\nendstream" % (len(page), page),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    pdf, index = b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n", b"xref\n0 6\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        index += b"%010d 00000 n \n" % len(pdf)
        pdf += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    return pdf + index + b"trailer\n<</Size 6/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % len(pdf)


async def test_a_delivered_pdf_outlives_its_workspace_copy_and_a_restart(cli, process, home):
    (cli.folder / "report.pdf").write_bytes(small_pdf())
    process.start()
    said = await cli("chat", "assistant", "/deliver uploads/report.pdf", "--attach", "report.pdf")
    (short_id,) = re.findall(r"as result (\w{8})", said.out)
    (home / "teams/home/uploads/report.pdf").write_bytes(b"changed")
    assert process.stop() == 0
    process.start()
    saved = await cli.json("result", "download", short_id, "--output", "copy.pdf")
    assert (cli.folder / "copy.pdf").read_bytes() == small_pdf()
    assert saved["result"]["mimeType"] == "application/pdf"


async def test_the_next_steps_that_serve_prints_work_as_typed(cli, process, home):
    process.start()
    await eventually(lambda: "Ctrl-C" in process.log.read_text())
    greeting = process.log.read_text()
    assert process.url in greeting and f"Home: {home}" in greeting
    assert "/login" not in greeting
    steps = greeting.split("terminal:\n")[1].split("\n\n")[0]
    fresh = {name: value for name, value in os.environ.items() if name != "TURNLOG_HOME"}
    listed = await cli("-ec", steps, command=["sh"], env=fresh | {"XDG_DATA_HOME": str(cli.folder)})
    assert re.search(r"hello\.txt +5 bytes +assistant", listed.out)


async def test_a_second_daemon_and_a_taken_port_are_refused_in_a_sentence(cli, api, tmp_path):
    assert "A daemon is using" in (await cli("serve", "--port", "0", code=1)).err
    elsewhere = {**os.environ, "TURNLOG_HOME": str(tmp_path / "other")}
    assert "--port" in (await cli("serve", "--port", str(api.base_url.port), code=1, env=elsewhere)).err


async def test_no_daemon_exits_4_and_names_a_command_that_can_be_found(cli):
    script = Path(sys.executable).with_name("turnlog")
    for path, name in ((script.parent, "turnlog"), (cli.folder, script)):
        refused = await cli("status", code=4, command=[script], env={**os.environ, "PATH": str(path)})
        assert f"`{name} serve`" in refused.err
