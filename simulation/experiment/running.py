"""Run a config: every policy, sweep point and replication."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

import pandas as pd
import pyarrow as pa

from simulation.config import Config, ConfigLike, load_config
from simulation.config.export import runnable
from simulation.config.fields import Section
from simulation.config.sweep import Case, as_cell, cases_of, is_shared
from simulation.errors import PolicyError, RunError
from simulation.experiment import tables
from simulation.experiment.checkpoints import Checkpoints
from simulation.experiment.checks import plan_checks
from simulation.experiment.curves import items_to_count, items_to_draw
from simulation.experiment.session import Out, Session, session
from simulation.experiment.tables import Planned
from simulation.experiment.tasks import Failure, Task
from simulation.report import cases as pick
from simulation.report.publishing import publish, report_files
from simulation.results.results import LOGS, Results
from simulation.results.storage import TABLES, load, save
from simulation.scenario.sizes import USUAL_LOG, expected_events

ITEMS_KEPT = 15
# A sweep with more cases than this keeps a coarser time grid.
FINE_CASES, COARSE_STRIDE = 200, 5


def run(
    config: ConfigLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    out: Out = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Results:
    """Run an experiment, by default afresh, in this process and without writing anything.

    Parameters
    ----------
    config
        The path of a YAML file, or a dict. In a dict, frames may stand where files do, and functions as policies.
    overrides
        Values for dotted keys, as `--set` gives them.
    out
        A folder for the tables, figures and report. A sweep that was stopped there carries on.
    workers, scheduler
        Local processes (0 for all cores), or the address of a Dask scheduler.
    overwrite
        Replace other results in `out`, once every run has succeeded.
    progress
        Show a progress bar and notes on the input.

    Raises
    ------
    InputError
        For a mistake in the config or its files, before any run.
    RunError
        After the other runs, if some failed. It is a PolicyError where a user's policy was the cause.
    """
    config = load_config(config, overrides)
    cases = cases_of(config)
    names = [*TABLES, *report_files(sorted(config.sweep))]
    with session("run", config, cases, names, out, overwrite, workers, progress, scheduler) as opened:
        folder = opened.folder
        if folder is not None and folder.manifest.complete:
            opened.say(f"{folder.path} already holds these results.")
            return load(folder.path)
        planned = _planned(config, cases, opened)
        done = Checkpoints(None if folder is None else folder.reserve())
        tasks = [task for each in planned for task in (each.bound, *each.runs) if task is not None]
        failures = list(_carry_out(tasks, "run", done, opened).values())
        results = _results(config, planned, done, opened.builder.notes)
        if results is not None and config.checks and not failures:
            failures = _check(results, planned, done, opened)
        problems = _failure_notes(failures)
        if results is not None:
            results.notes += problems
        if failures and folder is not None and folder.replaces_complete_results:
            problems.append(f"The earlier results in {folder.path} stay until every run succeeds.")
        elif results is not None and folder is not None:
            folder.begin()
            save(results, _logs(planned, done), folder)
            publish(results, folder)
            folder.finish(complete=not failures)
    if failures:
        error = (PolicyError if all(each.is_users for each in failures) else RunError)("\n".join(problems))
        error.results = results
        raise error from failures[0].error
    assert results is not None
    return results


def _planned(config: Config, cases: Sequence[Case], opened: Session) -> list[Planned]:
    for case in cases:
        opened.builder.read(case.config)
    planned, numbers = [], count()
    bounds: dict[str, Task] = {}
    stride = 1 if len(cases) <= FINE_CASES else COARSE_STRIDE
    curves = items_to_count(sum(case.config.replications for case in cases), stride)
    for case in cases:
        scenario = opened.scenario(case.config)
        setting, events, lists = opened.runner.setting(scenario, case.label), case.config.events, case.config.lists
        first_only = events is None and not config.sweep and expected_events(scenario) <= USUAL_LOG
        runs = [
            Task(
                str(next(numbers)),
                setting,
                each,
                events or (first_only and not each),
                ITEMS_KEPT,
                stride,
                lists,
                curves,
            )
            for each in range(case.config.replications)
        ]
        world = repr([as_cell(value) for key, value in case.point.items() if is_shared(key)])
        bound = bounds.setdefault(world, Task(f"bound-{len(bounds)}", setting, None)) if case.config.bound else None
        planned.append(Planned(case, scenario.config, scenario.market, runs, bound))
    return planned


def _carry_out(work: Sequence[Task], unit: str, done: Checkpoints, opened: Session) -> dict[str, Failure]:
    tasks = {task.name: task for task in work}
    left = [task for name, task in tasks.items() if not done.recover(name)]
    if len(left) < len(tasks):
        opened.say(f"Carrying on: {len(tasks) - len(left):,} of {len(tasks):,} {unit}s are done.")
    failures = {}
    with opened.bar(len(tasks), unit, len(tasks) - len(left)) as bar:
        for task, result in opened.runner.attempt(left):
            if isinstance(result, Failure):
                failures[task.name] = result
            else:
                done.add(task.name, result)
            bar.update()
    return {name: failures[name] for name in tasks if name in failures}


def _check(results: Results, planned: Sequence[Planned], done: Checkpoints, opened: Session) -> list[Failure]:
    """Add the checks to the results. A user's code may refuse one; any other failure is returned."""
    known = opened.builder.notes
    checks = plan_checks(results, planned, opened)
    if checks is None:
        return []
    failures: dict[str, Failure] = {}
    while tasks := [each.task for each in checks.wanted if each.task.name not in done.records]:
        failures |= _carry_out(tasks, "check", done, opened)
        checks.drop(failures)
        results.checks = checks.table(results, done)
        checks.doubt(results)
    results.notes += [f"For the checks. {note}" for note in opened.builder.notes if note not in known] + checks.notes
    return [failure for failure in failures.values() if not failure.is_users]


def _failure_notes(failures: Sequence[Failure]) -> list[str]:
    if not failures:
        return []
    messages = list(dict.fromkeys(failure.message for failure in failures))
    runs = "1 run" if len(failures) == 1 else f"{len(failures):,} runs"
    return [f"{runs} failed; any others are kept.", *messages[:3]]


def _logs(planned: Sequence[Planned], done: Checkpoints) -> dict[str, Iterator[pa.Table]]:
    """Those that any finished run kept."""
    tasks = [task for each in planned for task, _ in each.finished(done)]
    return {log: tables.log_tables(log, planned, done) for log in LOGS if any(getattr(task, log) for task in tasks)}


def _as_run(config: Config, planned: Sequence[Planned]) -> Config:
    """With the defaults that depend on the data, as far as the cases agree on them."""

    def agreed(section: Section, settled: Sequence[Section]) -> dict[str, Any]:
        values = {
            key: {getattr(each, key) for each in settled} for key in section.FROM_DATA if section.leaves_open(key)
        }
        return {key: found.pop() for key, found in values.items() if len(found) == 1}

    configs = [each.config for each in planned]
    arrivals = config.arrivals.model_copy(update=agreed(config.arrivals, [each.arrivals for each in configs]))
    return config.model_copy(update=agreed(config, configs) | {"arrivals": arrivals})


def _results(config: Config, planned: Sequence[Planned], done: Checkpoints, notes: list[str]) -> Results | None:
    if not any(each.finished(done) for each in planned):
        return None
    cases = tables.case_columns(planned, sorted(config.sweep))
    runs, items = tables.runs_table(planned, cases, done), tables.items_table(planned, cases, done)
    notes = [*notes, *sorted({record.note for record in done.records.values() if record.note})]

    def read_log(log: str) -> Any:
        parts = _logs(planned, done).get(log)
        return None if parts is None else pa.concat_tables(parts).to_pandas()

    results = Results(runs, pd.DataFrame(), items, runnable(_as_run(config, planned)), notes, read_log)
    results.stock = tables.stock_table(planned, cases, done, _drawn_items(results, planned, done))
    return results


def _drawn_items(results: Results, planned: Sequence[Planned], done: Checkpoints) -> list[str]:
    """The same for every case, so that their curves can be laid over each other."""
    finished = [each for each in planned if each.finished(done)]  # As the rows of the summary.
    leaders = [finished[row] for row in pick.champions(results, pick.main_world(results)).index]
    return items_to_draw(leaders[0].config, [tables.unmet_by_item(leader, done) for leader in leaders])
