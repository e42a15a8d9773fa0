"""Sessions as each harness records them."""

from builder.transcripts.claude_code import ClaudeSession
from builder.transcripts.codex import CodexThread
from builder.transcripts.gemini_cli import GeminiChat

__all__ = ["ClaudeSession", "CodexThread", "GeminiChat"]
