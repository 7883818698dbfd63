"""Make a failing program as small as it can be while it still fails."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from random_graphs.program import Function, Program, Statement, Value, names_in


def shrink(program: Program, fails: Callable[[Program], bool]) -> Program:
    tried = {str(program)}
    while True:
        for candidate in sorted((simpler.pruned() for simpler in simplifications(program)), key=cost):
            if cost(candidate) < cost(program) and str(candidate) not in tried:
                tried.add(str(candidate))
                if fails(candidate):
                    program = candidate
                    break
        else:
            return program


def cost(program: Program) -> int:
    """Count the text that computes: a copy of a value, or a larger input, is free."""
    return len(program.definition())


def simplifications(program: Program) -> Iterator[Program]:
    body = program.body
    if program.style != "graph" and not program.variables:
        yield replace(program, style="graph")
    for i, statement in enumerate(body.statements):
        for target in statement.targets:
            yield replace(program, body=replace(body, statements=body.statements[: i + 1], results=target.name))
        without = replace(body, statements=body.statements[:i] + body.statements[i + 1 :])
        yield replace(program, body=without, inputs=program.inputs + statement.targets)
    for simpler in bypasses(body, program.inputs):
        yield replace(program, body=simpler)


def bypasses(function: Function, visible: tuple[Value, ...]) -> Iterator[Function]:
    """Yield the function with one statement, at any depth, dropped or made to pass an operand on."""
    for i, statement in enumerate(function.statements):
        options: list[tuple[Statement, ...]] = [] if statement.targets else [()]
        if len(statement.targets) == 1:
            used = names_in(*statement.lines())
            operands = [value.name for value in visible if value.is_like(statement.targets[0]) and value.name in used]
            parameters = [name for name in function.parameters if name in used]
            options += [(Statement(statement.targets, name),) for name in dict.fromkeys(operands + parameters)]
        for j, inner in enumerate(statement.functions):
            for simpler in bypasses(inner, visible):
                options.append((replace(statement, functions=(*statement.functions[:j], simpler, *statement.functions[j + 1 :])),))
        for option in options:
            yield replace(function, statements=function.statements[:i] + option + function.statements[i + 1 :])
        visible += statement.targets
