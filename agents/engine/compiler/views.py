"""Teaches Numba what `self` is in a compiled hook. Importing this loads Numba.

A view is a tuple of values and a table that says which of them each attribute is. It holds no
reference counts: Python keeps the values alive while the loop runs.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    intrinsic,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
)

from agents.engine.compiler.layout import Call, Cell, Fields, Refusal, Value

Compile = Callable[[Any], Any]  # from a function's copy to its dispatcher

_UNKNOWN = Refusal("nothing has set it; give it a value in prepare or in start_run")
_FORGOTTEN = Refusal("time_term_at is tabulated, so it can't read what start_run sets")


class View(types.Type):
    def __init__(self, name: str, values: Any, fields: Fields, compiled: Compile) -> None:
        self.values, self.fields, self.compiled = values, fields, compiled
        super().__init__(name)


class Method(types.Dispatcher):
    """A function whose first argument is the view that it was found on."""

    def __init__(self, dispatcher: Any, view: View) -> None:
        self.view, self.values = view, view.values
        super().__init__(dispatcher)

    @property
    def key(self) -> Any:
        return super().key, self.view

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Method) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        signature: Any = super().get_call_type(context, (self.view, *args), kws)
        return signature.as_method()


def viewer(name: str, fields: Fields, compiled: Compile) -> Any:
    """Return the compiled function that turns a layout's values into `self`."""

    def view_of(context: Any, values: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return arguments[0]

        return View(name, values, fields, compiled)(values), generate

    return intrinsic(view_of)


@intrinsic
def at_time(context: Any, view: View, time_term: Any) -> Any:
    """Return the view with this `time_term`. Kept out of memory, it can stay in a register."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.insert_value(*arguments, 0)

    return view(view, types.float64), generate


def without_memory(fields: Fields) -> Fields:
    return {
        name: _FORGOTTEN if isinstance(each, Cell) or getattr(each, "is_memory", False) else each
        for name, each in fields.items()
    }


def _model(manager: Any, kind: Any) -> Any:
    return models.PrimitiveModel(manager, kind, manager.lookup(kind.values).get_value_type())


class _Attributes(AttributeTemplate):
    key = View

    def generic_resolve(self, view: View, name: str) -> Any:  # type: ignore[override]
        field = view.fields.get(name, _UNKNOWN)
        if isinstance(field, Refusal):
            raise TypingError(f"{name} can't be used: {field.reason}")
        if isinstance(field, Value):
            return view.values[field.position]
        if isinstance(field, Cell):
            return view.values[field.position].dtype
        if isinstance(field, dict):
            return View(f"{view.name}.{name}", view.values, field, view.compiled)
        function = view.compiled(field.function)
        if field.kind == "property":
            return self.context.resolve_function_type(
                types.Dispatcher(function), (view,), {}
            ).return_type
        return Method(function, view) if field.kind == "method" else types.Dispatcher(function)


def _get(context: Any, builder: Any, view: View, values: Any, name: str) -> Any:
    field = view.fields[name]
    if isinstance(field, Value):
        value = builder.extract_value(values, field.position)
        return impl_ret_borrowed(context, builder, view.values[field.position], value)
    if isinstance(field, Cell):
        return context.unpack_value(builder, *_cell(context, builder, view, values, field))
    if not isinstance(field, Call) or field.kind == "method":
        return values
    if field.kind == "function":
        return context.get_dummy_value()
    getter = types.Dispatcher(view.compiled(field.function))
    signature = getter.get_call_type(context.typing_context, (view,), {})
    return context.get_function(getter, signature)(builder, [values])


def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (view, given), (values, value) = signature.args, arguments
    if not isinstance(field := view.fields[name], Cell):
        raise TypingError(f"{name} can't be assigned: only a number that start_run sets can")
    kind, address = _cell(context, builder, view, values, field)
    context.pack_value(builder, kind, context.cast(builder, value, given, kind), address)


def _cell(context: Any, builder: Any, view: View, values: Any, cell: Cell) -> tuple[Any, Any]:
    """Return the type and the address of a number in memory."""
    kind = view.values[cell.position]
    array = context.make_array(kind)(context, builder, builder.extract_value(values, cell.position))
    return kind.dtype, array.data


register_model(View)(_model)
register_model(Method)(_model)
infer_getattr(_Attributes)
lower_getattr_generic(View)(_get)
lower_setattr_generic(View)(_set)
