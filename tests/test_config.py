"""`handrail.toml` and `.env`, as people really write them."""

import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.config.loading import check_fit_to_run, load_config, parse_config
from bot.config.settings import Settings, load_dotenv
from tools.contract import SetupError

COMMAND = '[command.logs]\ndescription = "Logs."\neffect = "read"\nargv = ["true"]\n'


@pytest.fixture
def parse(tmp_path):
    return lambda text, **environment: parse_config(text, tmp_path / "handrail.toml", environment)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("aprovers = []", "unknown key `aprovers`"),
        ("[budget]\nstep = 3", "unknown key `budget.step`"),
        ('[tools]\napprovers = ["U1"]', "belongs above the first [table]"),
        ("[budget]\nsteps = 0", "`budget.steps`"),
        ("[approval]\nexpires_seconds = -1", "`approval.expires_seconds`"),
        ('approvers = ["@alice"]', "'@alice' is not the id of a user"),
        ('users = "*"', "`users`"),
        ("users = [", "not valid TOML"),
        ("users =\u00a0[]", "no-break space"),
        ('[tools]\npython = ["C:\\Users\\me\\tools.py"]', "Windows path"),
        ('[mcp.git]\nurl = "http://127.0.0.1:1"\nheaders = {a = "${NOT_SET}"}', "NOT_SET, which is not set"),
        ('[mcp.git]\nurl = "http://127.0.0.1:1"\nheaders = {a = "Bearer ${EMPTY}"}', "EMPTY, which is empty"),
        ('[profiles.a]\nworkflow = "nope"', "no workflow 'nope'"),
        ('[[policy.a.when]]\nargument = "x"', "either `over` or `one_of`"),
        (COMMAND, "nobody may ask"),
    ],
)
def test_a_bad_config_is_refused_by_name(parse, text, named):
    with pytest.raises(SetupError) as refusal:
        check_fit_to_run(parse(text, EMPTY=""), Settings())

    assert named in str(refusal.value)


def test_values_of_secret_settings_are_collected_and_others_are_not(parse):
    config = parse(
        """
        users = ["*"]
        [mcp.git]
        command = "${PROGRAM}"
        args = ["$${LITERAL}"]
        env = {REGION = "${LONG}", DEBUG = "${SHORT}"}
        [sql.shop]
        url = "postgresql://bot:${PG}@127.0.0.1/shop"
        """,
        PROGRAM="mcp-server-git",
        LONG="twelve-chars",
        SHORT="1",
        PG="a-database-pass",
    )

    assert sorted(config.secrets) == ["a-database-pass", "twelve-chars"]
    assert (config.mcp["git"].command, config.mcp["git"].args) == ("mcp-server-git", ["${LITERAL}"])


def test_who_may_ask_defaults_to_the_people_that_config_names(parse):
    assert parse("").askers == ["*"]
    assert parse('approvers = ["U1"]\nadmins = ["U2"]').askers == ["U1", "U2"]


def test_a_channels_id_beats_a_pattern_and_unlisted_places_get_no_tools(parse):
    config = parse('[profiles.a]\nchannels = ["#inc-*"]\n[profiles.b]\nchannels = ["C1", "dm"]')

    assert [config.profile_name_for(*place) for place in [("C1", "inc-7"), ("C2", "inc-7"), ("D1", None)]] == [*"bab"]
    assert config.profile(config.profile_name_for("C3", "dm")).tools == []


def test_a_profiles_budget_changes_only_what_it_names(parse):
    config = parse("[budget]\ntokens = 9000\n[profiles.a.budget]\nsteps = 2")

    budget = config.budget_for(config.profile("a"))

    assert (budget.steps, budget.tokens) == (2, 9000)


def test_a_cap_on_money_needs_every_models_price(parse):
    config = parse('[daily_cost]\ntotal = 5\n[model]\nfallback = "spare"\n[prices.main]\ninput = 1\noutput = 2')

    with pytest.raises(SetupError, match="spare"):
        check_fit_to_run(config, Settings(model="main"))


def test_files_saved_on_windows_read_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"HANDRAIL_MODEL": "from-the-shell"})
    (tmp_path / "handrail.toml").write_bytes('admins = ["U1"] # café\r\n'.encode("utf-8-sig"))
    dotenv = (
        'SLACK_BOT_TOKEN = "xoxb-1" # mine\r\nexport OPENAI_API_KEY=a$b${c}\r\nHANDRAIL_MODEL=x\r\nHANDRAIL_PORT=\r\n'
    )
    (tmp_path / ".env").write_bytes(dotenv.encode("utf-8-sig"))

    load_dotenv(tmp_path)
    read = Settings.from_environment(os.environ)

    assert load_config(tmp_path / "handrail.toml").admins == ["U1"]
    assert (read.slack_bot_token, read.model_key, read.model, read.port) == (
        "xoxb-1",
        "a$b${c}",
        "from-the-shell",
        8377,
    )


def test_a_file_that_is_not_utf8_says_how_to_save_it(tmp_path):
    (tmp_path / "handrail.toml").write_bytes('admins = ["U1"]'.encode("utf-16"))
    (tmp_path / ".env").write_bytes("A=b".encode("utf-16"))

    for read in (lambda: load_config(tmp_path / "handrail.toml"), lambda: load_dotenv(tmp_path)):
        with pytest.raises(SetupError, match="UTF-8"):
            read()


def test_the_api_follows_the_base_url_unless_it_is_named():
    def api(**environment):
        return Settings.from_environment(environment).model_api

    local = {"OPENAI_BASE_URL": "http://127.0.0.1:1/v1"}
    assert [api(), api(**local), api(**local, HANDRAIL_MODEL_API="responses")] == ["responses", "chat", "responses"]


_KEYS = st.sampled_from(
    [
        "users",
        "budget.steps",
        "policy.a.when",
        "profiles.a.budget",
        "mcp.a.env",
        "command.a.params",
        "http.a",
        "sql.a.url",
    ]
)
_VALUES = st.sampled_from(
    ["1", "-1.5", "inf", "true", '""', '"${X}"', "[]", '["*"]', "[{}]", "{}", "{a = {b = 1}}", "2027-01-01"]
)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.dictionaries(_KEYS, _VALUES, max_size=3))
def test_any_config_is_read_or_refused_with_a_message(tmp_path_factory, lines):
    text = "\n".join(f"{key} = {value}" for key, value in lines.items())
    try:
        assert parse_config(text, tmp_path_factory.getbasetemp() / "handrail.toml", {}).budget.steps > 0
    except SetupError as refusal:
        assert "`" in str(refusal)
