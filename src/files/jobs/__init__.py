"""One file for each job, with a function `run(request, inputs: list[BinaryIO], output: BinaryIO) -> reply`.

The request and the reply are Structs of `wire`. A job raises `FileJobError` for what its caller can put right.
Its working folder is scratch space, which is removed afterwards. `runtime/programs/file_jobs.py` starts it by name.
"""
