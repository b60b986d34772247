import asyncio
import sys

import pytest

from toolglass.base.processes import guarded, kill_tree, supervised

# The grandchild holds the pipe open for as long as it lives.
PARENT = "import subprocess, sys; subprocess.run([sys.executable, '-c', sys.argv[1]], stdout=sys.stdout)"
GRANDCHILD = "import time; print('up', flush=True); time.sleep(120)"


async def start(command):
    pipe = asyncio.subprocess.PIPE
    return await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, start_new_session=True)


async def test_killing_a_child_ends_what_it_started():
    process = await start(guarded([sys.executable, "-c", PARENT, GRANDCHILD]))
    assert (await process.stdout.readline()).strip() == b"up"
    kill_tree(process)
    assert await asyncio.wait_for(process.communicate(), 30) == (b"", None)


@pytest.mark.parametrize("status", [0, 7])
async def test_a_supervised_program_keeps_its_input_output_and_status(status):
    process = await start(supervised([sys.executable, "-c", f"print(input()); raise SystemExit({status})"]))
    output, _ = await process.communicate(b"hello\n")
    assert (output.strip(), process.returncode) == (b"hello", status)
