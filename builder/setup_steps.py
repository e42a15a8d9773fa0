"""What a test records before a session: install output and the agent-mux invocation."""

from builder.adapters import Adapter
from builder.files import present
from builder.world import World, sha256


def install(world: World, harness: str, *, dry_run: bool = False, again: bool = False) -> None:
    """Save the output of `harness:install` and `harness:install-plugin`; with `again`, both are skipped."""
    status = "planned" if dry_run else "skipped" if again else "installed"
    for command, what in (
        ("harness:install", f"{harness} CLI"),
        ("harness:install-plugin", f"{harness} plugin"),
    ):
        plugin = command.endswith("plugin")
        output = present(
            harness=harness,
            dryRun=dry_run or None,
            success=True,
            status=status,
            installer="npx" if plugin else "npm",
            scope="global" if plugin else None,
            summary=f"The {what} is already installed" if again else f"Install the {what}",
            command=f"npx --yes ./plugins/{harness} install"
            if plugin
            else f"npm install -g ./vendor/{harness}",
            location=f"{world.home}/plugins/babysitter" if plugin else None,
        )
        world.run(["babysitter", command, harness, *(["--dry-run"] if dry_run else []), "--json"], output)
        world.tick(500, 4000)


def invocation(world: World, adapter: Adapter, prompt: str, *flags: str) -> None:
    record = {
        "command": world.names.mux_binary,
        "args": ["run", adapter.name, "--model", world.model, *flags, "--json"],
        "adapter": adapter.name,
        "model": world.model,
        "cwd": world.cwd,
        "promptDigest": f"sha256-{sha256(prompt)}",
        "agentMuxRunId": world.agent_run,
        "agentMuxSessionId": world.session,
        "sessionMode": "new",
    }
    world.disk.put(f"{world.names.mux}-invocation-{world.agent_run}.json", record)
