#include "host.h"
#include "matchers.h"

example::Firing generated(llvm::Instruction &Root) { return example::tryRules(Root); }
