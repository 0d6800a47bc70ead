"""Finds the public calls that a C++ header declares, without compiling it."""
import re
from dataclasses import dataclass
from typing import Iterator, List, Optional

PRIVATE_MARK = re.compile(r"@private|For the library")
PIECE = re.compile(r'//[^\n]*|/\*.*?\*/|^[ \t]*#(?:\\\n|[^\n])*|"(?:\\.|[^"\\])*"'
                   r"|\w[\w']*|'(?:\\.|[^'\\])*'|::|->|\S", re.S | re.M)
CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
NOT_NAMES = {"alignas", "decltype", "explicit", "noexcept", "requires", "static_assert", "void"}


@dataclass
class Scope:
    name: str
    is_class: bool = False
    is_public: bool = True


def tokens_of(text: str) -> List[str]:
    """Without directives and comments, but one that marks a call as the library's own becomes `@private`."""
    tokens = []
    for piece in PIECE.findall(text):
        if not piece.lstrip().startswith(("//", "/*", "#")):
            tokens.append(piece)
        elif PRIVATE_MARK.search(piece):
            tokens.append("@private")
    return tokens


def after_group(tokens: List[str], start: int) -> int:
    """The index behind the bracket that closes the one at `start`."""
    at = start + 1
    while tokens[at] != CLOSERS[tokens[start]]:
        nested = tokens[at] in "([{" or tokens[at] == tokens[start]
        at = after_group(tokens, at) if nested else at + 1
    return at + 1


def outline_of(statement: List[str]) -> List[str]:
    """Without template arguments and attributes, and with each pair of parentheses as one token."""
    outline: List[str] = []
    at = 0
    while at < len(statement):
        token, end = statement[at], at + 1
        if token == "operator":
            end = statement.index("(", at + 2)
            token = "operator " + "".join(statement[at + 1:end])
        elif token in "([" or (token == "<" and "=" not in outline):
            end = after_group(statement, at)
            token = " ".join(statement[at:end]) if token == "(" else ""
        if token:
            outline.append(token)
        at = end
    return outline


def function_in(outline: List[str], scope: Scope) -> Optional[str]:
    """Its name, unless it is no function, or one that every type has, such as a copy or a comparison."""
    if {"@private", "using", "typedef", "concept"} & set(outline) or outline[-1:] == ["delete"]:
        return None
    for before, name, parameters in zip([""] + outline, outline, outline[1:]):
        if name == "=":
            return None
        if not parameters.startswith("(") or name in NOT_NAMES or not re.match(r"\w", name):
            continue
        copies = re.fullmatch(rf"\( (const )?{re.escape(scope.name)}( &)+( \w+)? \)", parameters)
        if before == "~" or (name == scope.name and (copies or parameters == "( )")):
            return None
        if name.startswith("operator ") and name not in ("operator ()", "operator co_await"):
            return None
        return f"to_string({parameters.split()[1]})" if name == "to_string" and not scope.is_class else name
    return None


def scope_opened_by(outline: List[str]) -> Optional[Scope]:
    if "namespace" in outline:
        return Scope("".join(outline[outline.index("namespace") + 1:]))
    for keyword in ("class", "struct"):
        if keyword in outline and "enum" not in outline:
            name = next(word for word in outline[outline.index(keyword) + 1:]
                        if word not in NOT_NAMES and not word.startswith("("))
            return Scope("detail" if "@private" in outline else name, True, keyword == "struct")
    return None


def public_calls(header: str) -> Iterator[str]:
    """As `Class::call` or `call`, without `tickferry::`. Overloads share a name, except to_string's."""
    tokens, scopes = tokens_of(header), [Scope("")]
    statement: List[str] = []
    at = 0
    while at < len(tokens):
        token = tokens[at]
        end = after_group(tokens, at) if token in "([" else at + 1
        if token == "}":
            scopes.pop()
            statement = []
        elif token == ":" and statement[-1] in ("public", "protected", "private"):
            scopes[-1].is_public = statement[-1] == "public"
            statement = []
        elif token in "{;":
            # What follows a brace may be the rest of an initializer, or of a constructor's list of those.
            outline = outline_of(statement) if re.match(r"[\w@~\[:]", "".join(statement[:1])) else []
            opened = scope_opened_by(outline) if token == "{" else None
            path = [part for scope in scopes for part in scope.name.split("::")
                    if part not in ("", "tickferry")]
            name = None if opened else function_in(outline, scopes[-1])
            if name and "detail" not in path and all(scope.is_public for scope in scopes):
                yield "::".join(path + [name])
            if opened:
                scopes.append(opened)
            elif token == "{":
                end = after_group(tokens, at)
            statement = []
        else:
            statement += tokens[at:end]
        at = end
