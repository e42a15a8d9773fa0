"""Builds the evidence of one session from every layer of the stack."""

from builder.adapters import ADAPTERS
from builder.faults import SCRIPTS, healthy
from builder.files import Files, Json
from builder.rig import Rig
from builder.setup_steps import install, invocation
from builder.story import story
from builder.transport import launch_plan
from builder.world import World, one_of

FAULTS = tuple(SCRIPTS)
PLUGIN_CLAIMS = {"claude": (["P9"], ["PF-7"]), "codex": (["P10"], ["PF-8"])}


def stack(
    fault: str | None = None,
    *,
    seed: int = 0,
    adapter: str = "claude",
    version: str = "may",
    story_seed: int = 0,
    extra_call: bool = False,
    complete: bool = False,
    now: int | None = None,
) -> Files:
    """A harness session that runs a Babysitter process through the plugin and the proxy."""
    one_of("fault", fault, (None, *FAULTS))
    one_of("adapter", adapter, ADAPTERS)
    adapter = "gemini" if fault == "derived_session" else adapter
    world = World(seed, version)
    world.now = now or world.now
    rig = Rig(world, adapter, story(story_seed), extra_call=extra_call, complete=complete)
    if complete:
        _record_setup(rig)
    (SCRIPTS[fault] if fault else healthy)(rig)
    if fault == "bound_to_other_session":
        return world.files().keep(".a5c/*", "home/.a5c/*")

    permutations, flows = PLUGIN_CLAIMS.get(adapter, ([], []))
    gates: Json = {"requiredEnv": ["AZURE_API_KEY"], "installMode": "babysitter-plugin"} if complete else {}
    name = f"live.{adapter}.{rig.story.subject}"
    world.declare(name, "agent-mux-plugin", "model-backed", [*permutations, "P12"], [*flows, "PF-9"], **gates)
    world.redaction_report()
    return world.files()


def _record_setup(rig: Rig) -> None:
    world, adapter = rig.world, rig.adapter
    install(world, adapter.harness)
    plan = launch_plan(harness=adapter.name, model=world.model, exposed=adapter.transport)
    world.run(
        [world.names.mux_binary, "launch", adapter.name, "foundry", "--with-proxy-if-needed", "--dry-run"],
        plan,
    )
    invocation(world, adapter, rig.prompt, "--provider", "foundry")
