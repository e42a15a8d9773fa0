"""A click group that runs `explore` when the arguments name no command."""

import difflib
import os

import click
from click.shell_completion import CompletionItem

DEFAULT = "explore"
_OWN_OPTIONS = ("--help", "-h", "--version")


class ExplorerByDefault(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_completing_the_name = ctx.resilient_parsing and not args
        if not is_completing_the_name and not (args and args[0] in (*self.commands, *_OWN_OPTIONS)):
            is_word = args and not args[0].startswith("-")
            near = difflib.get_close_matches(args[0], self.commands, 1, 0.75) if is_word else []
            if near and not os.path.lexists(args[0]) and not ctx.resilient_parsing:
                ctx.fail(f"'{args[0]}' is no file and no command. Did you mean {near[0]}?")
            args = [DEFAULT, *args]
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [*self.commands[DEFAULT].params, *self.get_params(ctx)]
        with formatter.section("Options"):
            records = (option.get_help_record(ctx) for option in options if isinstance(option, click.Option))
            formatter.write_dl([record for record in records if record])
        self.format_commands(ctx, formatter)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        if incomplete.startswith("-"):
            return self.commands[DEFAULT].shell_complete(ctx, incomplete)
        # A shell cannot offer words and files together.
        commands = super().shell_complete(ctx, incomplete)
        return commands or [CompletionItem(incomplete, type="file")]
