"""What is wrong with a workspace and will stay so until someone acts."""

from meterdx import history
from meterdx.wording import Notice, notice
from meterdx.workspace import Workspace


def standing(workspace: Workspace) -> list[Notice]:
    state = history.standing(workspace)
    refused = [f"An export was refused. {each.message}" for each in state.refused]
    return [notice("as-written", text=text) for text in refused] + [
        notice("set-aside", file=each.name, reason=each.set_aside, handle=each.handle)
        for each in state.set_aside
    ]
