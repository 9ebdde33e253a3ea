// Each matcher is compiled alone, with the same options, and is called through a pointer.
#pragma once

#include "sweep.h"

example::Firing generated(llvm::Instruction &Root);
example::Firing byHand(llvm::Instruction &Root);
