import sys

import click

from seance.answering.giving import answer
from seance.answering.request import Action, AnswerError, Kind, Reply, Request, Source
from seance.answering.waiting import waiting_agent
from seance.cli.common import discover, warn
from seance.configuration import checked_settings
from seance.live.jump import describe
from seance.service.queries import agent_rows


@click.command(epilog="Example: seance-monitor answer shop --allow")
@click.argument("agent", required=False)
@click.option("--allow", is_flag=True, help="Allow the call once, or approve the plan.")
@click.option("--deny", is_flag=True, help="Deny the call or the plan, or dismiss the question.")
@click.option("--option", type=click.IntRange(1), metavar="N", help="Choose one of a question's options.")
@click.option("--text", metavar="WORDS", help="Reply in words. At an approval, this denies the call and says why.")
def command(agent: str | None, allow: bool, deny: bool, option: int | None, text: str | None) -> None:
    """Answer an agent that waits for you, in its pane.

    AGENT is anything that `jump` takes, or a pin. It is needed only when several wait. With no answer given, this
    shows the request and asks. It exits with 0 once the agent has taken the answer, and otherwise with 1.
    """
    given = {
        Reply(Action.ALLOW): allow,
        Reply(Action.DENY): deny,
        Reply(Action.OPTION, option=option or 0): option is not None,
        Reply(Action.TEXT, text=text or ""): text is not None,
    }
    if len(replies := [reply for reply, is_given in given.items() if is_given]) > 1:
        raise click.UsageError("Give only one of --allow, --deny, --option and --text.")
    settings = checked_settings()
    rows = agent_rows(discover(settings), settings, warn)
    row, request = waiting_agent(rows, agent, settings, is_unseen=bool(replies))
    _show(describe(row), request)
    if request.obstacle:
        raise AnswerError(f"{request.obstacle} To go there, run: seance-monitor jump {row.pid or row.session_id}")
    print(answer(row, request.id, replies[0] if replies else _ask(request), Source.COMMAND, checked_settings()))


def _show(agent: str, request: Request) -> None:
    """The bar keeps a request's own lines from passing for ours."""
    body = (f"  | {line}" for line in request.body.splitlines())
    options = (f"  {number}. {': '.join(filter(None, one))}" for number, one in enumerate(request.options, 1))
    print("\n".join(filter(None, (f"{agent}: {request.title}", request.note, *body, *options, request.caveat))))


def _ask(request: Request) -> Reply:
    """There is no default, so Enter alone answers nothing."""
    if request.kind is Kind.REPLY:
        return Reply(Action.TEXT, text=_input("Your reply: "))
    replies = {str(number): Reply(Action.OPTION, number) for number in range(1, len(request.options) + 1)}
    offered = {Action.ALLOW: request.can_allow, Action.DENY: request.can_deny, Action.TEXT: request.takes_text}
    replies |= {action.value: Reply(action) for action, is_offered in offered.items() if is_offered}
    typed = _input(f"Answer ({', '.join(replies)}): ")
    if not (reply := next((reply for word, reply in replies.items() if typed.lower() in (word, word[0])), None)):
        raise AnswerError(f"{typed!r} is not one of the answers, so nothing was typed.")
    return reply._replace(text=_input("Your words: ")) if reply.action is Action.TEXT else reply


def _input(question: str) -> str:
    print(question, end="", flush=True)
    if not (line := sys.stdin.readline().strip() if sys.stdin else ""):
        raise AnswerError("No answer was given, so nothing was typed.")
    return line
