#include "ops/products/equation.h"

#define QUOTED "\"%.200s\""

typedef struct parser {
  cn_ctx *cx;
  const char *text, *next;
  int uses[CN_LABEL_COUNT]; /* Of each label, in the operands so far. */
  int widest_ellipsis;
} parser;

/* One operand's or the result's subscripts, as written. */
typedef struct subscripts {
  cn_dims letters;
  int ellipsis_at; /* Before which letter; -1 if there is none. */
} subscripts;

static bool is_letter(int character) {
  return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z');
}

/* Passes over spaces, and then over the token if it is next. */
static bool skip(parser *from, const char *token) {
  from->next += strspn(from->next, " ");
  if (strncmp(from->next, token, strlen(token)) != 0) return false;
  from->next += strlen(token);
  return true;
}

static subscripts read_subscripts(parser *from) {
  subscripts read = {.ellipsis_at = -1};
  for (;;) {
    if (skip(from, "...")) {
      if (read.ellipsis_at >= 0)
        cn_report(from->cx, CN_ERR_VALUE, QUOTED " has two ellipses in one term.", from->text);
      read.ellipsis_at = read.letters.count;
    } else if (is_letter(*from->next) && cn_require_room(from->cx, read.letters.count + 1)) {
      read.letters.at[read.letters.count++] = (unsigned char)*from->next++;
    } else {
      return read;
    }
  }
}

/* The labels, with the ellipsis, if there is one, standing for `width` dimensions. */
static cn_dims spell_out(cn_ctx *cx, subscripts written, int width) {
  cn_dims labels = {0};
  if (written.ellipsis_at < 0) return written.letters;
  if (!cn_require_room(cx, written.letters.count + width)) return labels;
  for (int i = 0; i < written.ellipsis_at; i++) labels.at[labels.count++] = written.letters.at[i];
  for (int label = CN_MAX_RANK - width; label < CN_MAX_RANK; label++)
    labels.at[labels.count++] = label;
  for (int i = written.ellipsis_at; i < written.letters.count; i++)
    labels.at[labels.count++] = written.letters.at[i];
  return labels;
}

static cn_dims operand_labels(parser *from, subscripts written, const cn_tensor *x, int number) {
  int width = x->rank - written.letters.count;
  if (width < 0 || (width > 0 && written.ellipsis_at < 0)) {
    cn_report(from->cx, CN_ERR_SHAPE,
              QUOTED " names %d dimension%s of operand %d, but its shape is %s.", from->text,
              written.letters.count, written.letters.count == 1 ? "" : "s", number, CN_SHAPE(x));
    return (cn_dims){0};
  }
  cn_dims labels = spell_out(from->cx, written, width);
  for (int dim = 0; dim < labels.count; dim++) from->uses[labels.at[dim]]++;
  from->widest_ellipsis = (int)cn_max(from->widest_ellipsis, width);
  return labels;
}

/* The ellipsis, and then the letters that appear once, in the order of ASCII. */
static subscripts implied_result(const parser *from) {
  subscripts implied = {.ellipsis_at = 0};
  for (int label = 'A'; label <= 'z'; label++) {
    if (from->uses[label] == 1 && cn_require_room(from->cx, implied.letters.count + 1))
      implied.letters.at[implied.letters.count++] = label;
  }
  return implied;
}

static void check_result(const parser *from, const cn_dims *letters) {
  for (int i = 0; i < letters->count; i++) {
    bool repeated = cn_find_label(letters, letters->at[i]) < i;
    if (!repeated && from->uses[letters->at[i]] > 0) continue;
    cn_report(from->cx, CN_ERR_VALUE, "the result of " QUOTED " has \"%c\"%s.", from->text,
              (char)letters->at[i], repeated ? " twice" : ", which no operand has");
  }
}

bool cn_parse_equation(cn_ctx *cx, const char *text, cn_tensor *const *operands, int count,
                       cn_equation *equation) {
  parser from = {cx, text, text};
  subscripts terms[CN_MAX_EINSUM_OPERANDS];
  int term_count = 0;
  do {
    subscripts term = read_subscripts(&from);
    if (term_count < count) terms[term_count] = term;
    term_count++;
  } while (skip(&from, ","));
  bool is_explicit = skip(&from, "->");
  subscripts result = is_explicit ? read_subscripts(&from) : (subscripts){0};

  if (*from.next != '\0') {
    cn_report(cx, CN_ERR_VALUE,
              "cannot read " QUOTED " at position %td; write it like \"...ij,jk->...ik\".", text,
              from.next - text);
  } else if (term_count != count) {
    cn_report(cx, CN_ERR_VALUE, QUOTED " is for %d operand%s, but got %d.", text, term_count,
              term_count == 1 ? "" : "s", count);
  }
  for (int i = 0; i < count && !cn_failed(cx); i++)
    equation->inputs[i] = operand_labels(&from, terms[i], operands[i], i);
  if (!is_explicit) result = implied_result(&from);
  check_result(&from, &result.letters);
  equation->output = spell_out(cx, result, from.widest_ellipsis);
  return !cn_failed(cx);
}
