// Visits a table with LLVM's own reader, doing the same sums as `visit` in main.rs.

#include <cstddef>
#include <cstdint>

#include "llvm/Object/StackMapParser.h"

using Parser = llvm::StackMapParser<llvm::endianness::little>;

static uint64_t value(const Parser &parser, const Parser::LocationAccessor &location) {
  switch (location.getKind()) {
  case Parser::LocationKind::Register:
    return location.getDwarfRegNum();
  case Parser::LocationKind::Direct:
    return location.getDwarfRegNum() + int64_t{location.getOffset()};
  case Parser::LocationKind::Indirect:
    return location.getDwarfRegNum() ^ int64_t{location.getOffset()};
  case Parser::LocationKind::Constant:
    return int64_t{static_cast<int32_t>(location.getSmallConstant())};
  case Parser::LocationKind::ConstantIndex:
    return parser.getConstant(location.getConstantIndex()).getValue();
  }
  __builtin_unreachable();
}

extern "C" uint64_t visit(const uint8_t *bytes, size_t size) {
  const Parser parser({bytes, size});
  uint64_t sum = 0;
  auto record = parser.records_begin();
  for (const auto &function : parser.functions()) {
    sum += function.getFunctionAddress() + function.getStackSize();
    for (uint64_t left = function.getRecordCount(); left > 0; --left, ++record) {
      sum += record->getID() + record->getInstructionOffset();
      for (const auto &location : record->locations())
        sum += location.getSizeInBytes() + value(parser, location);
      for (const auto &live_out : record->liveouts())
        sum += live_out.getDwarfRegNum() + live_out.getSizeInBytes();
    }
  }
  return sum;
}
