#include "model/buffer.h"

#include <sys/mman.h>

#include <new>

namespace vrf {

// Large layers get huge pages: for one window, finding their small pages takes a sixth of the time.
void Buffer::grow(int64_t size) {
  constexpr size_t kHugePage = 2 << 20;
  size = std::max(size, size_ + size_ / 2);
  const size_t wanted = size * sizeof(float);
  const size_t alignment = wanted >= kHugePage / 2 ? kHugePage : kPad * sizeof(float);
  const size_t bytes = (wanted + alignment - 1) / alignment * alignment;
  auto* const data = static_cast<float*>(std::aligned_alloc(alignment, bytes));
  if (!data) throw std::bad_alloc();
#if defined(MADV_HUGEPAGE)
  if (alignment == kHugePage) madvise(data, bytes, MADV_HUGEPAGE);
#endif
  std::fill_n(data, size, 0.0f);
  data_.reset(data);
  size_ = size;
}

}  // namespace vrf
