"""Teaches Numba what `self` is in a compiled hook. Importing this loads Numba.

It is a tuple of values, with a table that says which of them each attribute is. It holds no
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

from agents.engine.compiler.layout import Call, Fields, Refusal, Scalar, Value

Compile = Callable[[Any], Any]  # from a function's copy to its dispatcher

_UNKNOWN = Refusal("nothing has set it; give it a value in prepare or in start_run")
_FORGOTTEN = Refusal("time_term_at is tabulated, so it can't read what start_run sets")


class PolicyType(types.Type):
    """The Numba type of `self`, or of a named tuple or a dataclass that it holds."""

    def __init__(self, name: str, values: Any, fields: Fields, compiled: Compile) -> None:
        self.values, self.fields, self.compiled = values, fields, compiled
        super().__init__(name)


class MethodType(types.Dispatcher):
    """A function whose first argument is the policy that it was found on."""

    def __init__(self, dispatcher: Any, policy: PolicyType) -> None:
        self.policy, self.values = policy, policy.values
        super().__init__(dispatcher)

    @property
    def key(self) -> Any:
        return super().key, self.policy

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MethodType) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        signature: Any = super().get_call_type(context, (self.policy, *args), kws)
        return signature.as_method()


def constructor(name: str, fields: Fields, compiled: Compile) -> Any:
    """Return the compiled function that turns a layout's values into `self`."""

    def policy_of(context: Any, values: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return arguments[0]

        return PolicyType(name, values, fields, compiled)(values), generate

    return intrinsic(policy_of)


@intrinsic
def at_time(context: Any, policy: PolicyType, time_term: Any) -> Any:
    """Return the policy with this `time_term`. Kept out of memory, it can stay in a register."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.insert_value(*arguments, 0)

    return policy(policy, types.float64), generate


def without_memory(fields: Fields) -> Fields:
    return {
        name: _FORGOTTEN if isinstance(each, Scalar) or getattr(each, "is_memory", False) else each
        for name, each in fields.items()
    }


def _model(manager: Any, kind: Any) -> Any:
    return models.PrimitiveModel(manager, kind, manager.lookup(kind.values).get_value_type())


class _Attributes(AttributeTemplate):
    key = PolicyType

    def generic_resolve(self, policy: PolicyType, name: str) -> Any:  # type: ignore[override]
        field = policy.fields.get(name, _UNKNOWN)
        if isinstance(field, Refusal):
            raise TypingError(f"{name} can't be used: {field.reason}")
        if isinstance(field, Value):
            return policy.values[field.position]
        if isinstance(field, Scalar):
            return policy.values[field.position].dtype
        if isinstance(field, dict):
            return PolicyType(f"{policy.name}.{name}", policy.values, field, policy.compiled)
        function = policy.compiled(field.function)
        if field.kind == "property":
            return self.context.resolve_function_type(
                types.Dispatcher(function), (policy,), {}
            ).return_type
        return (
            MethodType(function, policy) if field.kind == "method" else types.Dispatcher(function)
        )


def _get(context: Any, builder: Any, policy: PolicyType, values: Any, name: str) -> Any:
    field = policy.fields[name]
    if isinstance(field, Value):
        value = builder.extract_value(values, field.position)
        return impl_ret_borrowed(context, builder, policy.values[field.position], value)
    if isinstance(field, Scalar):
        return context.unpack_value(builder, *_scalar(context, builder, policy, values, field))
    if not isinstance(field, Call) or field.kind == "method":
        return values
    if field.kind == "function":
        return context.get_dummy_value()
    getter = types.Dispatcher(policy.compiled(field.function))
    signature = getter.get_call_type(context.typing_context, (policy,), {})
    return context.get_function(getter, signature)(builder, [values])


def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    (policy, given), (values, value) = signature.args, arguments
    if not isinstance(field := policy.fields[name], Scalar):
        raise TypingError(f"{name} can't be assigned: only a number that start_run sets can")
    kind, address = _scalar(context, builder, policy, values, field)
    context.pack_value(builder, kind, context.cast(builder, value, given, kind), address)


def _scalar(
    context: Any, builder: Any, policy: PolicyType, values: Any, scalar: Scalar
) -> tuple[Any, Any]:
    """Return the type and the address of a number in memory."""
    kind = policy.values[scalar.position]
    array = context.make_array(kind)(
        context, builder, builder.extract_value(values, scalar.position)
    )
    return kind.dtype, array.data


register_model(PolicyType)(_model)
register_model(MethodType)(_model)
infer_getattr(_Attributes)
lower_getattr_generic(PolicyType)(_get)
lower_setattr_generic(PolicyType)(_set)
