"""A Prefect server in a process that ends with its parent."""

import gc
import socket
import sys

from meterdx.isolation import end_with_parent


def main(descriptor: int) -> None:
    end_with_parent()
    gc.disable()
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=True, final=True)
    gc.freeze()
    gc.enable()
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([socket.socket(fileno=descriptor)])


if __name__ == "__main__":
    main(int(sys.argv[1]))
