"""Make machine code once for each kernel that Python calls, rather than again for every function inside it.

Numba optimises and assembles each callee alone, down to `min` and `np.empty`, and then again inside its caller.
Leaving that out saves a third of the compile time. It reaches into Numba, so other versions compile in the usual way.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import llvmlite.binding as llvm
import numba
from llvmlite import ir
from numba.core.codegen import JITCodeLibrary

SUPPORTED = (0, 62) <= numba.version_info.short <= (0, 68)

_PYTHON_WRAPPER = "_ZN7cpython"
_ENVIRONMENT = "_ZN08NumbaEnv"


class _Library(JITCodeLibrary):
    _called_from_python = False

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith(_PYTHON_WRAPPER) and not function.is_declaration:
                self._called_from_python = True
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        """Only put variables in registers, which the pruning of reference counts needs. The full pipeline follows."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        if self._called_from_python:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if self._called_from_python:
            super()._finalize_final_module()
            return
        # Numba stores a pointer in each function's environment variable, so that much must be in memory.
        stub = self.create_ir_module(self.name)
        for variable in self._final_module.global_variables:
            if variable.name.startswith(_ENVIRONMENT):
                pointer = ir.GlobalVariable(stub, ir.IntType(8).as_pointer(), variable.name)
                pointer.linkage, pointer.initializer = "common", ir.Constant(pointer.value_type, None)
        self._codegen._add_module(llvm.parse_assembly(str(stub)))
        self._finalized = True


@contextmanager
def linking_callees(context: Any) -> Iterator[None]:
    """Compile in this way inside the block. The caller holds Numba's compiler lock, so no other code is affected."""
    context.refresh()  # Numba's own run-time library is built first, in the usual way
    codegen = context.codegen()
    usual = codegen._library_class
    codegen._library_class = _Library if SUPPORTED else usual
    try:
        yield
    finally:
        codegen._library_class = usual
