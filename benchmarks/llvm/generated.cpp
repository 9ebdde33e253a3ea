#include "host.h"
#include "matchers.h"

const Matcher Generated = matcherOf<example::tryRules>();
