// Compiled once per instruction set, with VRF_TABLE and VRF_NAME set by the build.
#include "kernels/attention.h"
#include "kernels/geometry.h"
#include "kernels/graph.h"
#include "kernels/matmul.h"
#include "kernels/rowwise.h"

namespace vrf {

extern const Kernels VRF_TABLE;
const Kernels VRF_TABLE = {VRF_NAME, kPanel,  kGroup,      kOffset,           matmul,
                           quantise, sum,     attention<>, graph_convolution, inverse_deviation,
                           squash,   softmax, sigmoid,     box_motion,        pair_motion};

}  // namespace vrf
