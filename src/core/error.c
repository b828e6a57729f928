#include "device/error.h"

#include <math.h>

cn_text cn_list_text(const int64_t *values, int count) {
  cn_text list = {"["};
  size_t length = 1;
  for (int i = 0; i < count; i++) {
    length += (size_t)snprintf(list.text + length, sizeof list.text - length, "%s%" PRId64,
                               i ? ", " : "", values[i]);
  }
  list.text[length] = ']';
  return list;
}

cn_text cn_number_text(double value) {
  if (isnan(value)) return (cn_text){"NaN"};
  if (isinf(value)) return value > 0 ? (cn_text){"Infinity"} : (cn_text){"-Infinity"};
  cn_text number;
  snprintf(number.text, sizeof number.text, "%.16g", value);
  return number;
}

const char *cn_error_name(cn_error_code code) {
#define ERROR_NAME(name) "ERR_CATNIFF_" #name,
  static const char *const names[] = {"", CN_FOR_EACH_ERROR(ERROR_NAME)};
  return names[code];
}
