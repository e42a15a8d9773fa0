"""A month of one project's runs, with retries, an overnight wait, a breakpoint and a process that throws."""

from builder.files import Files
from builder.sdk import SdkRun, shell_result
from builder.world import DAY_MS, World

MINUTE = 60_000
PROCESS = """const { defineTask } = require("@a5c-ai/babysitter-sdk");

exports.process = async (inputs, ctx) => {
  const plan = await ctx.task(planTask, inputs);
  const regions = plan.rollout.regions;
  for (const region of regions) {
    await ctx.task(deployTask, { region });
  }
};
"""
THROWN = "Cannot read properties of undefined (reading 'regions')"
QUESTION = "Drop the legacy_orders table?"

_FEATURES = ("discount codes", "gift wrap", "saved carts", "order history", "invoice export", "stock alerts")


def _task(run: SdkRun, task: str, title: str, minutes: float, value: object, kind: str = "agent") -> None:
    asked = {"agent": {"name": "worker", "prompt": {"task": f"{title}. Keep the change small."}}}
    effect = run.request(task, kind, title=title, **(asked if kind == "agent" else {}))
    run.world.now += round(minutes * MINUTE)
    run.resolve(effect, value)


def _feature(world: World, feature: str, *, failures: int = 0, is_overnight: bool = False) -> SdkRun:
    run = SdkRun(world, process="shop/add-feature", prompt=f"Add {feature} to the shop").create()
    minutes = world.random.uniform
    _task(run, "plan", f"Plan {feature}", minutes(1, 4), {"summary": f"Two modules change for {feature}."})
    parallel = [run.request(part, title=f"Build the {part}") for part in ("server", "client")]
    for effect in parallel:
        world.now += round(minutes(4, 12) * MINUTE)
        run.resolve(effect, {"summary": "Built, with tests.", "filesModified": ["src/cart.ts"]})
    for attempt in range(failures + 1):
        printed = "133 passed" if attempt == failures else "31 failed, 102 passed"
        _task(run, "test", "Run the tests", minutes(1, 2), shell_result(0, printed), "shell")
        if attempt < failures:
            _task(run, "mend", "Mend what fails", minutes(3, 9), {"summary": "Totals were rounded twice."})
    answer = {"approved": True, "feedback": "Ship it"}
    _task(run, "review", "Is it ready to merge", 600 if is_overnight else minutes(1, 5), answer, "breakpoint")
    return run.complete({"merged": True})


def throwing_run(world: World) -> SdkRun:
    """A failed run with its process file in the project, and another machine's paths in its stack trace."""
    run = SdkRun(world, process="shop/rollout", prompt="Roll out release 2.4", code=PROCESS).create()
    _task(run, "plan", "Plan the rollout", 3, {"summary": "One region at a time."})
    world.disk.put(".a5c/processes/rollout.cjs", PROCESS)
    return run.fail(THROWN, "TypeError", at="5:32")


def month_of_runs(*, seed: int = 0, runs: int = 30) -> Files:
    """One run a day. `.ids` names four of the runs: failed, asking, retried and overnight."""
    world = World(seed)
    special = dict(
        zip(world.random.sample(range(runs), 4), ("failed", "asking", "retried", "overnight"), strict=True)
    )
    for number in range(runs):
        world.now += DAY_MS
        role = special.get(number, "")
        if role == "failed":
            run = throwing_run(world)
        elif role == "asking":
            run = SdkRun(world, process="shop/migrate", prompt="Move orders to the new schema").create()
            _task(run, "copy", "Copy the orders", 6, shell_result(0), "shell")
            run.request("confirm", "breakpoint", title=QUESTION.removesuffix("?"))
        else:
            failures = 2 if role == "retried" else 0
            run = _feature(world, world.pick(*_FEATURES), failures=failures, is_overnight=role == "overnight")
        if role:
            world.ids[role] = run.id
    return world.files()
