"""Turns LLVM's text into machine code for this processor. llvmlite is imported on first use."""

import importlib
from functools import cache
from itertools import count
from typing import Any

LOOP_NAME = "@loop"
_numbers = count()


@cache
def _start() -> tuple[Any, Any, Any]:
    binding = importlib.import_module("llvmlite.binding")
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
        cpu=binding.get_host_cpu_name(),
        features=binding.get_host_cpu_features().flatten(),
        opt=2,
        jit=True,
    )
    context = binding.create_context()  # our own, since Numba may be using the global one
    engine = binding.create_mcjit_compiler(binding.parse_assembly("", context), machine)
    return binding, context, engine


@cache
def compile_loop(text: str) -> int:
    """The address of the text's one function, which stays valid for the life of the process."""
    binding, context, engine = _start()
    name = f"scopeguard_loop_{next(_numbers)}"
    module = binding.parse_assembly(text.replace(LOOP_NAME, f"@{name}"), context)
    module.verify()
    engine.add_module(module)
    engine.finalize_object()
    return int(engine.get_function_address(name))
