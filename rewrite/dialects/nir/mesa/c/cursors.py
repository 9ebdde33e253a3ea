"""From libclang's cursors to `syntax`. What has no model fails only if it runs."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

from clang import cindex
from clang.cindex import Cursor, CursorKind, StorageClass, TypeKind

from rewrite.dialects.nir.mesa.c.syntax import (
    BOOL,
    INT,
    NOTHING,
    VOID,
    Field,
    Function,
    Syntax,
    Type,
    Unreadable,
)

# In the order of libclang's `CXBinaryOperatorKind` and `CXUnaryOperatorKind`.
_BINARY = "? ? ? * / % + - << >> ? < > <= >= == != & ^ | && || = *= /= %= += -= <<= >>= &= ^= |= ,"
_UNARY = "? x++ x-- ++ -- & * + - ~ ! ? ? + ?"
_SIGNED = ("CHAR_S", "SCHAR", "SHORT", "INT", "LONG", "LONGLONG", "INT128")
_UNSIGNED = ("CHAR_U", "UCHAR", "USHORT", "UINT", "ULONG", "ULONGLONG", "UINT128")
_PLAIN = {
    "COMPOUND_STMT": "block",
    "DECL_STMT": "block",
    "NULL_STMT": "block",
    "IF_STMT": "if",
    "SWITCH_STMT": "switch",
    "CASE_STMT": "case",
    "DEFAULT_STMT": "default",
    "BREAK_STMT": "break",
    "CONTINUE_STMT": "continue",
    "RETURN_STMT": "return",
    "CONDITIONAL_OPERATOR": "conditional",
    "StmtExpr": "statements",
}
_CONSTANTS = ("INTEGER_LITERAL", "FLOATING_LITERAL", "CHARACTER_LITERAL", "CXX_UNARY_EXPR")
_NO_CODE = ("TYPEDEF_DECL", "STRUCT_DECL", "UNION_DECL", "ENUM_DECL", "STATIC_ASSERT")
_EVALUATED_INT, _EVALUATED_FLOAT = 1, 2


@cache
def _clang(name: str, result: Any, *params: Any) -> Any:
    """A function of libclang that its Python bindings lack."""
    return ctypes.CFUNCTYPE(result, *params)((f"clang_{name}", cindex.conf.lib))


class _String(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("flags", ctypes.c_uint))


def printed(cursor: Cursor) -> str:
    """A declaration with its macros expanded, and with no comments or spacing of its own."""
    string = _clang("getCursorPrettyPrinted", _String, Cursor, ctypes.c_void_p)(cursor, None)
    text: bytes = _clang("getCString", ctypes.c_char_p, _String)(string) or b""
    _clang("disposeString", None, _String)(string)
    return text.decode(errors="replace")


def _constant(cursor: Cursor) -> int | float | None:
    handle = ctypes.c_void_p
    result = _clang("Cursor_Evaluate", handle, Cursor)(cursor)
    if not result:
        return None
    kind, value = _clang("EvalResult_getKind", ctypes.c_int, handle)(result), None
    if kind == _EVALUATED_INT:
        value = _clang("EvalResult_getAsLongLong", ctypes.c_longlong, handle)(result)
    elif kind == _EVALUATED_FLOAT:
        value = _clang("EvalResult_getAsDouble", ctypes.c_double, handle)(result)
    _clang("EvalResult_dispose", None, handle)(result)
    return value


def _operator(cursor: Cursor, kind: str, symbols: str) -> str:
    number: int = _clang(f"getCursor{kind}OperatorKind", ctypes.c_int, Cursor)(cursor)
    return symbols.split()[number]


def _kind(cursor: Cursor) -> str:
    try:
        return str(cursor.kind.name)
    except ValueError:  # The bindings do not list every kind.
        return "UNKNOWN"


def _initialiser(variable: Cursor) -> Cursor | None:
    found = _clang("Cursor_getVarDeclInitializer", Cursor, Cursor)(variable)
    found._tu = variable._tu
    return None if found.kind.is_invalid() else found


def _selected(generic: Cursor) -> Cursor:
    """libclang does not say which arm of a `_Generic` is taken, but its type may."""
    arms = [each for each in generic.get_children() if each.kind.is_expression()][1:]
    fitting = [arm for arm in arms if arm.type.get_canonical() == generic.type.get_canonical()]
    if len(fitting) != 1:
        raise Unreadable("it has a `_Generic` whose arms have one type")
    return fitting[0]


def _called(callee: Cursor) -> str:
    kind, children = _kind(callee), list(callee.get_children())
    if kind == "GENERIC_SELECTION_EXPR":
        return _called(_selected(callee))
    if kind in ("PAREN_EXPR", "UNEXPOSED_EXPR") and len(children) == 1:
        return _called(children[0])
    if kind != "DECL_REF_EXPR" or callee.referenced.kind != CursorKind.FUNCTION_DECL:
        raise Unreadable("it calls through a pointer")
    return str(callee.spelling)


def _decayed(type_: Type) -> Type:
    """libclang shows a parameter that is written as an array with that type."""
    return Type("pointer", 64, stride=type_.stride) if type_.kind == "array" else type_


class Converter:
    """For one translation unit. `callee` finds the function that a call names."""

    def __init__(self, callee: Callable[[str], object]) -> None:
        self._callee = callee
        self._types: dict[int, Type] = {}

    def function(self, cursor: Cursor, digest: str) -> Function:
        params = tuple(self._variable(each) for each in cursor.get_arguments())
        bodies = [each for each in cursor.get_children() if _kind(each) == "COMPOUND_STMT"]
        if not bodies:
            raise Unreadable(f"`{cursor.spelling}` is no function")
        result = self.type(cursor.result_type)
        return Function(cursor.spelling, params, result, self._syntax(bodies[-1]), digest)

    def type(self, type_: Any) -> Type:
        type_ = type_.get_canonical()
        if (key := type_.data[0]) not in self._types:
            try:
                self._types[key] = self._new_type(type_)
            except ValueError:  # The bindings do not list every kind.
                self._types[key] = Type("other")
        return self._types[key]

    def _new_type(self, type_: Any) -> Type:
        kind = type_.kind
        if kind in (TypeKind.VOID, TypeKind.BOOL):
            return VOID if kind == TypeKind.VOID else BOOL
        if kind == TypeKind.POINTER:
            return Type("pointer", 64, stride=8 * max(type_.get_pointee().get_size(), 0))
        bits = 8 * type_.get_size()
        if kind in (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY):
            element = self.type(type_.get_array_element_type())
            return Type("array", max(bits, 0), stride=element.bits, element=element)
        if bits < 0:
            return Type("other")
        if kind == TypeKind.ENUM:
            return self.type(type_.get_declaration().enum_type)
        if kind == TypeKind.RECORD:
            is_union = type_.get_declaration().kind == CursorKind.UNION_DECL
            fields = tuple(self._field(f, f.get_field_offsetof()) for f in type_.get_fields())
            return Type("union" if is_union else "struct", bits, fields=fields)
        if kind.name in _SIGNED + _UNSIGNED:
            return Type("int", bits, kind.name in _SIGNED)
        return Type("float" if kind in (TypeKind.FLOAT, TypeKind.DOUBLE) else "other", bits)

    def _field(self, field: Cursor, offset: int) -> Field:
        type_ = self.type(field.type)
        bits = field.get_bitfield_width() if field.is_bitfield() else type_.bits
        return Field(field.spelling, type_, offset, bits)

    def _syntax(self, cursor: Cursor) -> Syntax:
        kind = _kind(cursor)
        try:
            return self._converted(cursor, kind)
        except Unreadable as problem:
            return Syntax("unreadable", detail=str(problem))

    def _converted(self, cursor: Cursor, kind: str) -> Syntax:
        if kind in _NO_CODE:
            return NOTHING
        if kind == "VAR_DECL":
            is_local = cursor.storage_class not in (StorageClass.STATIC, StorageClass.EXTERN)
            return self._declaration(cursor) if is_local else NOTHING
        if kind == "DECL_REF_EXPR":
            return self._name(cursor)
        type_ = self.type(cursor.type) if cursor.kind.is_expression() else VOID
        if kind in _CONSTANTS:
            return self._number(cursor, type_)
        if kind == "STRING_LITERAL":
            return Syntax("string", type_)
        children = list(cursor.get_children())
        if kind == "PAREN_EXPR":
            return self._syntax(children[0])
        if kind == "CSTYLE_CAST_EXPR":
            return Syntax("cast", type_, (self._syntax(children[-1]),))
        if kind == "COMPOUND_LITERAL_EXPR":
            return Syntax("literal", type_, (self._syntax(children[-1]),))
        if kind == "UNEXPOSED_EXPR":
            return self._unexposed(cursor, type_, children)
        if kind == "MEMBER_REF_EXPR":
            return self._member(cursor, type_, children[0])
        if kind == "CALL_EXPR":
            args = tuple(map(self._syntax, children[1:]))
            return Syntax("call", type_, args, (_called(children[0]), self._callee))
        if kind == "GENERIC_SELECTION_EXPR":
            return self._syntax(_selected(cursor))
        parts = tuple(map(self._syntax, children))
        if kind in _PLAIN:
            return Syntax(_PLAIN[kind], _decayed(type_), parts)
        if kind in ("BINARY_OPERATOR", "COMPOUND_ASSIGNMENT_OPERATOR"):
            symbol = _operator(cursor, "Binary", _BINARY)
            is_store = symbol == "=" or kind != "BINARY_OPERATOR"
            return Syntax("assign" if is_store else "binary", _decayed(type_), parts, symbol)
        if kind == "UNARY_OPERATOR":
            symbol = _operator(cursor, "Unary", _UNARY)
            if symbol == "*":
                return Syntax("index", type_, (*parts, Syntax("number", INT, detail=0)))
            return Syntax("unary", _decayed(type_), parts, symbol)
        if kind in ("ARRAY_SUBSCRIPT_EXPR", "INIT_LIST_EXPR"):
            return Syntax("list" if kind == "INIT_LIST_EXPR" else "index", type_, parts)
        if kind in ("FOR_STMT", "WHILE_STMT", "DO_STMT"):
            return _loop(cursor, kind, children, parts)
        if kind == "UNEXPOSED_STMT" and parts == (NOTHING,):  # `FALLTHROUGH;`
            return NOTHING
        raise Unreadable(f"it has a {kind.lower().replace('_', ' ')}")

    def _number(self, cursor: Cursor, type_: Type) -> Syntax:
        if (value := _constant(cursor)) is None:
            raise Unreadable("a size in it is no constant")
        return Syntax("number", type_, detail=value)

    def _unexposed(self, cursor: Cursor, type_: Type, children: list[Cursor]) -> Syntax:
        kinds = [_kind(child) for child in children]
        if len(children) == 1 and children[0].extent == cursor.extent:
            return Syntax("cast", _decayed(type_), (self._syntax(children[0]),))
        if len(children) == 2 and kinds[0] == "MEMBER_REF":
            return Syntax("designated", VOID, (self._syntax(children[1]),), children[0].spelling)
        if kinds[-1:] == ["MEMBER_REF"]:  # `offsetof`
            return self._number(cursor, type_)
        raise Unreadable("it has an expression that libclang does not show")

    def _member(self, cursor: Cursor, type_: Type, base: Cursor) -> Syntax:
        record, owner = base.type.get_canonical(), self._syntax(base)
        if self.type(record).kind in ("pointer", "array"):
            is_pointer = record.kind == TypeKind.POINTER
            record = record.get_pointee() if is_pointer else record.get_array_element_type()
            owner = Syntax("index", self.type(record), (owner, Syntax("number", INT, detail=0)))
        if not cursor.spelling or (offset := record.get_offset(cursor.spelling)) < 0:
            raise Unreadable(f"the layout of `{record.spelling}` is not known")
        return Syntax("member", type_, (owner,), self._field(cursor.referenced, offset))

    def _name(self, cursor: Cursor) -> Syntax:
        target = cursor.referenced
        if target.kind == CursorKind.ENUM_CONSTANT_DECL:
            return self._number(cursor, self.type(cursor.type))
        if target.kind == CursorKind.FUNCTION_DECL:
            raise Unreadable("it takes the address of a function")
        is_local = target.semantic_parent.kind == CursorKind.FUNCTION_DECL
        if is_local and target.storage_class not in (StorageClass.STATIC, StorageClass.EXTERN):
            return self._variable(target)
        element = target.type.get_canonical()
        is_const = element.is_const_qualified()
        while element.kind == TypeKind.CONSTANTARRAY:
            element = element.get_array_element_type()
            is_const |= element.is_const_qualified()
        value = _initialiser(target) if is_const else None
        if value is None:
            return Syntax("global", self.type(target.type), detail=target.spelling)
        return Syntax("literal", self.type(target.type), (self._syntax(value),))

    def _variable(self, cursor: Cursor) -> Syntax:
        type_ = self.type(cursor.type)
        type_ = _decayed(type_) if cursor.kind == CursorKind.PARM_DECL else type_
        return Syntax("variable", type_, detail=cursor.data[0])

    def _declaration(self, cursor: Cursor) -> Syntax:
        value = _initialiser(cursor)
        parts = (self._variable(cursor), *([] if value is None else [self._syntax(value)]))
        return Syntax("declare", VOID, parts)


def _loop(cursor: Cursor, kind: str, children: list[Cursor], parts: tuple[Syntax, ...]) -> Syntax:
    """A `loop` has a start, a test, a step and a body, and perhaps skips its first test."""
    if kind != "FOR_STMT":
        test, body = parts if kind == "WHILE_STMT" else parts[::-1]
        return Syntax("loop", VOID, (NOTHING, test, NOTHING, body), kind == "DO_STMT")
    if len(parts) == 4:
        return Syntax("loop", VOID, parts, False)
    # libclang does not say which parts are left out, so the semicolons must.
    tokens = list(cursor.get_tokens())
    body_start = children[-1].extent.start.offset
    ends = [t.location.offset for t in tokens if t.spelling == ";"]
    ends = [end for end in ends if end < body_start]
    if len(ends) != 2 or tokens[0].spelling != "for" or tokens[0].location != cursor.location:
        raise Unreadable("a macro in it has a `for` with a part left out")
    head = [NOTHING, Syntax("number", INT, detail=1), NOTHING]
    for child, part in zip(children[:-1], parts, strict=False):
        head[sum(end < child.extent.start.offset for end in ends)] = part
    return Syntax("loop", VOID, (*head, parts[-1]), False)
