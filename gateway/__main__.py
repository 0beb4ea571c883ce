import atexit
import gc
import os
import sys


def main() -> None:
    if "hook" in sys.argv[1:4]:
        from holdgate.service.front.hook import run_hook

        run_hook(sys.argv[1:])
    if "run" in sys.argv[1:4]:
        from holdgate.service.front.command import run_through_daemon

        if (status := run_through_daemon(sys.argv[1:])) is not None:
            sys.exit(status)
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"  # no other installed package gets to see or change a policy
    gc.set_threshold(500_000)  # starting makes little garbage, and ending needs none collected
    atexit.register(gc.freeze)
    from holdgate import cli
    from holdgate.system.terminal import use_utf8

    use_utf8()
    cli.main()


if __name__ == "__main__":
    main()
