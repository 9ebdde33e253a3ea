"""The least SPIR-V modules that a driver accepts, assembled by hand so that no tool is needed."""

from array import array

VERTEX, GEOMETRY, FRAGMENT, COMPUTE = 0, 3, 4, 5
_MAIN = (0x6E69616D, 0)  # "main"


def module(model=COMPUTE, body=()):
    """A shader that does nothing but `body`. Each instruction is an opcode and its operands."""
    modes = {COMPUTE: [(16, 1, 17, 1, 1, 1)], FRAGMENT: [(16, 1, 7)]}  # LocalSize, OriginUpperLeft
    instructions = [
        (17, 1),  # OpCapability Shader
        (14, 0, 1),  # OpMemoryModel Logical GLSL450
        *([] if model is None else [(15, model, 1, *_MAIN)]),  # OpEntryPoint
        *modes.get(model, []),
        (19, 2),  # OpTypeVoid
        (33, 3, 2),  # OpTypeFunction
        (54, 2, 1, 0, 3),  # OpFunction
        (248, 4),  # OpLabel
        *body,
        (253,),  # OpReturn
        (56,),  # OpFunctionEnd
    ]
    words = [0x07230203, 0x10000, 0, 16, 0]
    for opcode, *operands in instructions:
        words += [(len(operands) + 1) << 16 | opcode, *operands]
    return array("I", words).tobytes()
