"""A developer's own project: large runs full of source code, in a checkout, beside a home folder."""

import io
import os
import tarfile
from pathlib import Path

from builder.files import Files, Json, compact
from builder.hooks import Hooks
from builder.sdk import SdkRun, shell_result
from builder.sessions import SessionFile
from builder.world import DAY_MS, World

_NOUNS = ("account", "basket", "invoice", "profile", "session", "shipment", "voucher", "webhook")
_PLAIN_SNIPPETS = (
    "const {noun}s = rows.filter((row) => row.total > {number}).map(({{ id, items }}) => [id, items[0]]);\n",
    "def total_of_{noun}(lines: list[dict]) -> int:\n"
    '    return sum(line["price"] * line["amount"] for line in lines[:{number}])\n\n',
    'test("a {noun} can be saved", async () => {{\n'
    '  expect(await save{Noun}({{ "id": {number} }})).toEqual({{ "ok": true }});\n}});\n',
)
# Code that mentions credentials but contains no real secret.
_SNIPPETS = (
    "export async function load{Noun}(id: string, token: string): Promise<{Noun}> {{\n"
    "  const headers = {{ Authorization: `Bearer ${{token}}` }};\n"
    '  return (await fetch(`/api/{noun}s/${{id}}`, {{ headers, credentials: "include" }})).json();\n}}\n',
    "interface {Noun}Login {{\n  email: string;\n  password: string;\n  apiKey?: string;\n}}\n",
    "def sign_{noun}(payload: dict, secret: str) -> str:\n"
    '    key = os.environ["{NOUN}_SIGNING_KEY"]\n'
    "    return hmac.new(key.encode(), json.dumps(payload).encode(), sha256).hexdigest()[:{number}]\n",
    'dependencies {{\n    implementation("androidx.credentials:credentials:1.{number}.0")\n}}\n',
    '{{"{noun}Title": "Your {noun}", "forgotPassword": "Forgot password?", "password": "Password"}}\n',
    "    DATABASE_URL: postgres://postgres:postgres@localhost:5432/{noun}s\n",
)


def source_code(world: World, size: int) -> str:
    parts: list[str] = []
    while size > 0:
        noun, number = world.pick(*_NOUNS), world.random.randint(2, 60)
        snippet = world.pick(*_SNIPPETS) if world.random.random() < 0.2 else world.pick(*_PLAIN_SNIPPETS)
        code = snippet.format(noun=noun, Noun=noun.title(), NOUN=noun.upper(), number=number)
        parts.append(code)
        size -= len(code)
    return "".join(parts)


def review(world: World, objects: int) -> Json:
    """A result of many small objects, each about 130 bytes."""
    remarks = [
        {"file": f"src/{world.pick(*_NOUNS)}.ts", "line": line, "taskId": "review", "ok": True}
        for line in range(objects)
    ]
    return {"remarks": remarks}


def large_project(*, seed: int = 0, runs: int = 26, size: int = 300_000) -> Files:
    """Healthy runs. Each has a prompt of half `size` bytes and a `result.json` of about `size`."""
    world = World(seed)
    for number in range(runs):
        world.now += DAY_MS
        run = SdkRun(world, process=f"shop/{world.pick(*_NOUNS)}", session=world.uuid()).create()
        prompt = {"task": "Review this change", "context": source_code(world, size // 2)}
        effect = run.request("review", agent={"name": "reviewer", "prompt": prompt})
        # A result file holds its value twice.
        if number % 2:
            run.stop_hook().resolve(effect, {"patch": source_code(world, size // 2)})
        else:
            run.stop_hook().resolve(effect, review(world, size // 260))
        run.task("test", "shell", shell_result(0, source_code(world, size // 10))).complete().stop_hook()
    return world.files()


def tarball(files: Files) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.encoded().items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def clone(*, seed: int = 90, sources: int = 20) -> Files:
    """Somebody else's repository, with a failed run among its fixtures and another in its `.a5c`."""
    world = World(seed)
    SdkRun(world, root="packages/ui/e2e/fixtures/runs").create().fail("the fixture failed")
    SdkRun(world).create().fail("their own run failed")
    files = world.files().put(".git/HEAD", "ref: refs/heads/main\n").put("package.json", {"name": "theirs"})
    for number in range(sources):
        files.put(f"packages/ui/src/{number // 50}/{number}.ts", source_code(world, 2000))
    return files


def build_output(*, seed: int = 91) -> Files:
    """What a build job uploads: compiled code, and the fixtures that were copied along."""
    world = World(seed)
    files = SdkRun(world, root="packages/sdk/dist/sample/runs").create().fail("the sample failed").files()
    for number in range(30):
        files.put(f"packages/sdk/dist/{number}.js", source_code(world, 2000))
    return files


class Laptop:
    """A home folder with checkouts in it. The paths recorded in its files are real paths under `folder`.

    laptop = Laptop(tmp_path)
    laptop.checkout("shop")
    laptop.run("shop").task("lint").complete().stop_hook()
    laptop.write()
    """

    def __init__(self, folder: Path, *, seed: int = 0, version: str = "aug") -> None:
        self.folder, self.home = folder, folder / "home"
        self.world = World(seed, version)
        self.world.home = str(self.home)
        self.env_secret = self.world.fake_secret()

    def project(self, name: str) -> Path:
        return self.home / "src" / name

    def checkout(self, name: str, *, sources: int = 20) -> Path:
        """Add a checkout: source, docs with an example failure, fixtures, credentials and a process file."""
        world = self.world
        example = {
            "type": "RUN_FAILED",
            "recordedAt": world.stamp(),
            "data": {"error": {"message": "example"}},
        }
        files = Files().put(".git/HEAD", "ref: refs/heads/main\n").put("package.json", {"name": name})
        files.put("README.md", f"# {name}\n\nA failed run ends in:\n\n```json\n{compact(example)}\n```\n")
        files.put("docs/events/failed.json", example)
        files.put(".env", f"ANTHROPIC_API_KEY={self.env_secret}\n")
        files.put("config/credentials.json", {"apiKey": self.env_secret})
        files.put("tsconfig.json", '{\n  // Not quite JSON.\n  "compilerOptions": {},\n}\n')
        files.put(
            ".a5c/processes/changelog.cjs", "exports.process = async (inputs, ctx) => ctx.task(draft);\n"
        )
        files.merge(SdkRun(World(92), root="tests/fixtures/runs").create().fail("the fixture failed").files())
        for number in range(sources):
            files.put(f"src/{number // 50}/{number}.ts", source_code(world, 2000))
        world.disk.merge(files, f"home/src/{name}")
        return self.project(name)

    def process_library(self, *, sources: int = 20) -> None:
        self.world.disk.merge(clone(sources=sources), "home/.a5c/process-library/babysitter-repo")

    def run(self, name: str, *, is_global: bool = True, is_bound: bool = True, entry: str = "") -> SdkRun:
        """Create a run in a project, after advancing the clock an hour. `entry` is its process file."""
        world = self.world
        world.now += DAY_MS // 24
        world.cwd = str(self.project(name))
        root = "home/.a5c/runs" if is_global else f"home/src/{name}/.a5c/runs"
        session = SessionFile(world, world.uuid()) if is_bound else None
        run = SdkRun(world, root=root, session=session, harness="claude-code")
        run.journal.run_dir = str(self.folder / run.folder)
        entry = entry or f"{world.cwd}/.a5c/processes/changelog.cjs"
        return run.create(import_path=os.path.relpath(entry, run.journal.run_dir))

    def hooks(self, session: str, name: str) -> None:
        """Add the hooks-mux log lines and session store entry for a session that starts in a project."""
        world = self.world
        world.cwd = str(self.project(name))
        before = set(world.disk)
        Hooks(world, session=session, invocations=True).bootstrap().invoke("start")
        stored = f"sessions/{session}.json"
        world.disk.rename(stored, f"home/.local/state/a5c-hooks/{stored}")
        world.disk.remove(*(path for path in set(world.disk) - before if not path.startswith("home/")))

    def write(self) -> None:
        self.world.files().write(self.folder)
