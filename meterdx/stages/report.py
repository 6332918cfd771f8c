from meterdx.runs import Run, Summary, stage


@stage
def report(run: Run) -> Summary:
    return {}
