/* Written by `rewrite check ${table} --reproduce`. Each test runs the real pass on one
 * counterexample, and fails while the pass changes the result.
 *
 * Copy this file to src/compiler/nir/tests, and add it to nir_tests in src/compiler/nir/meson.build.
 * A driver's pass also needs the C that its table generates.
 */

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <sstream>
#include <vector>

#include "nir_constant_expressions.h"
#include "nir_test.h"
% for name in headers:
#include "${name}"
% endfor

% for declaration in declarations:
extern "C" bool ${declaration};
% endfor

namespace {

${header("fixture")}
class ${suite} : public reproducer {};

} /* namespace */
% for test in tests:

% for line in test.comment:
// ${line}
% endfor
TEST_F(${suite}, ${test.name})
{
% for line in test.body:
   ${line}
% endfor
}
% endfor
