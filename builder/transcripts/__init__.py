"""Sessions as each harness records them."""

from builder.transcripts.claude_code import ClaudeSession
from builder.transcripts.codex import BareCodexThread, CodexThread
from builder.transcripts.gemini_cli import GeminiChat, GeminiDocument
from builder.transcripts.pi import PiSession

__all__ = ["BareCodexThread", "ClaudeSession", "CodexThread", "GeminiChat", "GeminiDocument", "PiSession"]
