from tests.support.daemon import A


async def test_a_new_home_has_one_team_and_one_agent(api):
    (team,), (agent,) = (await api.read("/api/teams"))["teams"], (await api.read("/api/agents"))["agents"]
    assert (team["id"], team["path"]) == ("home", str(api.workspace))
    assert (agent["name"], agent["teamId"], agent["model"]) == ("assistant", "home", "none")
    assert await api.read(f"/api/agents/{agent['id']}") == await api.read("/api/agents/Assistant") == {"agent": agent}


async def test_ids_and_names_are_unique(api):
    assert (await api.post("/api/teams", json={"id": "sales"})).status_code == 201
    assert await api.refused("POST", "/api/teams", {"id": "sales"}) == (409, "already_exists")
    assert await api.refused("POST", "/api/agents", {"name": "ASSISTANT", "teamId": "sales"}) == (409, "already_exists")
    assert await api.refused("PATCH", await api.add_agent("other"), {"name": "assistant"}) == (409, "already_exists")
    assert await api.refused("POST", "/api/agents", {"name": "new", "teamId": "nobody"}) == (404, "not_found")


async def test_an_edit_changes_only_what_it_names(api):
    await api.ok("PATCH", A, {"instructions": "Be brief.", "limits": {"steps": 3}})
    agent = (await api.ok("PATCH", A, {"model": "Ollama:qwen3:8b", "limits": {"seconds": 9}}))["agent"]
    assert (agent["instructions"], agent["model"]) == ("Be brief.", "ollama:qwen3:8b")
    assert (agent["limits"]["steps"], agent["limits"]["seconds"], agent["limits"]["contextRuns"]) == (3, 9, 8)
    await api.ok("PATCH", A, {"instructions": "Be brief."})
    assert len(await api.events(type="agent.updated")) == 2
    agent = (await api.ok("PATCH", A, {"model": None, "instructions": None, "limits": None}))["agent"]
    assert (agent["instructions"], agent["model"], agent["limits"]["steps"]) == ("", "none", 24)


async def test_a_linked_folder_is_the_workspace_unless_it_overlaps_the_home(api, tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "shortcut").symlink_to(api.workspace)
    for link in (tmp_path, api.home, api.workspace, tmp_path / "shortcut"):
        assert await api.refused("POST", "/api/teams", {"id": "x", "link": str(link)}) == (400, "invalid_request")
    await api.ok("POST", "/api/teams", {"id": "x", "link": str(tmp_path / "project")})
    await api.run("/write a.txt words", await api.add_agent("worker", teamId="x"))
    assert (tmp_path / "project/a.txt").read_text() == "words"


async def test_moving_or_deleting_an_agent_leaves_its_results_with_their_team(api):
    result_id = await api.deliver("a.txt", b"words")
    await api.ok("POST", "/api/teams", {"id": "other"})
    await api.ok("PATCH", A, {"teamId": "other", "instructions": "Be brief."})
    assert (await api.run("/ls"))["finalText"] == "There are no files here."
    await api.ok("DELETE", A)
    assert [result["id"] for result in (await api.read("/api/results", teamId="home"))["results"]] == [result_id]
    assert (await api.get(f"/api/results/{result_id}/download")).content == b"words"
    assert list((api.home / "agents").iterdir()) == []
    assert api.service.store.db.execute(
        "SELECT COUNT(*) FROM texts WHERE body != zeroblob(length(body))"
    ).fetchone() == (0,)


async def test_an_empty_team_is_deleted_with_its_results_for_good(api):
    result_id = await api.deliver("a.txt", b"words")
    assert await api.refused("DELETE", "/api/teams/home") == (409, "team_not_empty")
    await api.ok("DELETE", A)
    await api.ok("DELETE", "/api/teams/home")
    await api.ok("POST", "/api/teams", {"id": "home"})
    assert await api.refused("GET", f"/api/results/{result_id}") == (404, "not_found")
    assert (await api.read("/api/results"))["total"] == 0
    assert api.service.store.db.execute("SELECT COUNT(*) FROM blobs").fetchone() == (0,)
    assert list(api.workspace.iterdir()) == []


async def test_deleting_a_team_leaves_its_linked_folder_alone(api, tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project/a.txt").write_text("mine")
    await api.ok("POST", "/api/teams", {"id": "x", "link": str(tmp_path / "project")})
    await api.ok("DELETE", "/api/teams/x")
    assert (tmp_path / "project/a.txt").read_text() == "mine"
