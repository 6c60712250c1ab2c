import click

from benchmarks import (
    alerts,
    answering,
    commands,
    guard,
    history,
    huge_input,
    observer,
    recap,
    scan,
    service,
    sidebar,
    snapshots,
    top,
    web,
)

SUITES = {
    "scan": scan,
    "history": history,
    "recap": recap,
    "sidebar": sidebar,
    "alerts": alerts,
    "service": service,
    "guard": guard,
    "snapshots": snapshots,
    "answering": answering,
    "commands": commands,
    "top": top,
    "web": web,
    "observer": observer,
    "huge-input": huge_input,
}


@click.command()
@click.argument("suites", nargs=-1, type=click.Choice(list(SUITES)))
@click.option("--home", type=click.Path(exists=True), help="Only scan and replay the logs under this folder.")
@click.option("--copies", default=0, help="With --home: scan this many copies of it, with the ids changed.")
def main(suites, home, copies):
    if home:
        if suites != ("guard",):
            scan.run_on(home, copies)
        guard.replay(home)
    for name in () if home else suites or SUITES:
        print(f"\n== {name}", flush=True)
        SUITES[name].run()


main()
