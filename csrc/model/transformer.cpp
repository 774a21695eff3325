#include "model/transformer.h"

#include <algorithm>
#include <cstring>

namespace vrf {
namespace {

constexpr int kPatternFloats = 3 << 17, kMostPatterns = 512;

}  // namespace

Transformer::Transformer(const Weights& weights)
    : Operations(weights),
      patterns_(std::max(
          std::min(kPatternFloats / (rows_wanted(w_.decoder.front()) * (w_.model + w_.attention)),
                   kMostPatterns),
          most_windows())) {}

void Transformer::forecast(const Plan& plan, int begin, int end, const Ring& records, bool rollout,
                           float* out) {
  const Config& config = w_.config;
  const int64_t history = config.rules.history, width = config.rules.token_width();
  const int64_t size = config.forecast_size();
  const int windows = end - begin;
  const uint8_t* const tokens = &plan.window_tokens[begin * history * width];
  const Rows memory = encode(&plan.window_links[begin * history], windows, records);
  out += begin * size;
  answer(tokens, config.rules.history, windows, memory, out);
  for (int i = 0; i < windows; ++i) {
    state_the_present(tokens + ((i + 1) * history - 1) * width, out + i * size);
  }
  if (rollout) roll_out(tokens, windows, memory, out);
}

void Transformer::answer(const uint8_t* tokens, int given, int windows, Rows memory, float* out) {
  const Config& config = w_.config;
  const int rows = windows * config.steps();
  const Rows x = decode(tokens, given, windows, memory);
  const Rows logits = projected_.rows(rows, w_.head.width);
  linear(w_.head, rows, x, logits);
  for (int64_t i = 0; config.rules.multi_label && i < windows; ++i) {
    persist(tokens + i * given * config.rules.token_width(), given,
            from_row(logits, i * config.steps()));
  }
  (config.rules.multi_label ? kernels_.sigmoid : kernels_.softmax)(rows, config.outputs(), logits,
                                                                   out);
}

// Adds a weight for each predicate of the latest known token.
void Transformer::persist(const uint8_t* tokens, int given, Rows logits) const {
  const int now = w_.config.rules.history - 1, outputs = w_.config.outputs();
  const int64_t width = w_.config.rules.token_width();
  const uint8_t* latest = nullptr;
  for (int t = 0; t <= now + w_.config.horizon; ++t) {
    uint8_t known = 0;
    for (int64_t k = 0; t < given && k < width; ++k) known |= tokens[t * width + k];
    if (known) latest = tokens + t * width;
    if (t < now || !latest) continue;
    const float* const weights = w_.persistence.rows(nullptr)[t - now];
    float* const row = logits[t - now];
    for (int k = 0; k < outputs; ++k) row[k] += latest[k] ? weights[k] : 0;
  }
}

// Replaces the steps after step 0.
void Transformer::roll_out(const uint8_t* tokens, int windows, Rows memory, float* out) {
  const Config& config = w_.config;
  const int history = config.rules.history, length = history + config.horizon;
  const int64_t width = config.rules.token_width(), outputs = config.outputs();
  const int64_t size = config.forecast_size();
  rolled_tokens_.assign(windows * length * width, 0);
  rolled_.resize(windows * size);
  const auto token = [&](int window, int t) {
    return &rolled_tokens_[(window * length + t) * width];
  };
  for (int i = 0; i < windows; ++i) {
    std::copy_n(tokens + i * history * width, (history - 1) * width, token(i, 0));
  }
  for (int step = 1; step <= config.horizon; ++step) {
    for (int i = 0; i < windows; ++i) {
      choose(out + i * size + (step - 1) * outputs, token(i, history + step - 2));
    }
    answer(rolled_tokens_.data(), length, windows, memory, rolled_.data());
    for (int64_t at = step * outputs; at < windows * size; at += size) {
      std::copy_n(&rolled_[at], outputs, out + at);
    }
  }
}

void Transformer::choose(const float* probabilities, uint8_t* token) const {
  const Rules& rules = w_.config.rules;
  const float* const end = probabilities + rules.outputs();
  const float* const likeliest = std::max_element(probabilities, end);
  if (rules.multi_label) {
    std::transform(probabilities, end, token, [](float p) { return p > 0.5f; });
    token[rules.predicates] = rules.has_none && !(*likeliest > 0.5f);
  } else {
    token[likeliest - probabilities] = 1;
  }
}

// Step 0 is trained only where its label is hidden. Where it is given, it is the answer.
void Transformer::state_the_present(const uint8_t* token, float* out) const {
  const auto set = [](uint8_t flag) { return flag != 0; };
  if (std::any_of(token, token + w_.config.rules.token_width(), set)) {
    std::transform(token, token + w_.config.outputs(), out, set);
  }
}

// A masked key frame is read by nothing, so it gets no row at all.
Rows Transformer::encode(const int64_t* links, int windows, const Ring& records) {
  const int history = w_.config.rules.history, qkv_width = 3 * w_.attention;
  rows_.clear();
  positions_.clear();
  offsets_.assign(1, 0);
  for (int i = 0; i < windows; ++i) {
    for (int t = 0; t < history; ++t, ++links) {
      if (*links < 0) continue;
      rows_.push_back(records.row(*links));
      positions_.push_back(t);
    }
    offsets_.push_back(static_cast<int32_t>(rows_.size()));
  }

  const int rows = offsets_.back();
  const Rows x = memory_.rows(rows, w_.model + w_.hidden), mixed = mixed_.rows(rows, w_.attention);
  kernels_.sum({rows, w_.model, records.rows(rows_.data()),
                w_.encoder_positions.rows(positions_.data()), nullptr, nullptr, x});
  for (const EncoderLayer& layer : w_.encoder) {
    const bool first = &layer == &w_.encoder.front();
    const Linear& projection = layer.attention.query_key_value;
    const float* const scale = norm(rows, x, scale_);
    const Rows all = projected_.rows(first ? history : rows, qkv_width);
    if (!first) linear(projection, rows, x, all, {scale});
    for (int i = 0; i < windows; ++i) {
      const int row = offsets_[i], count = offsets_[i + 1] - row;
      const Rows qkv = first ? all : from_row(all, row);
      if (first) {
        kernels_.sum({count, qkv_width, records.rows(&rows_[row], w_.model),
                      w_.encoder_positions.rows(&positions_[row], w_.model), scale + row,
                      projection.bias.values.data(), qkv});
      }
      attend(count, qkv, count, from_column(qkv, w_.attention), false, from_row(mixed, row));
    }
    linear(layer.attention.out, rows, mixed, x, {nullptr, x});
    feed_forward(layer.feed_forward, rows, x);
  }
  return x;
}

// Rows of `x` have room for the hidden layer, which stays there for the head.
void Transformer::feed_forward(const FeedForward& layer, int rows, Rows x) {
  const Rows hidden = from_column(x, w_.model);
  linear(layer.up, rows, x, hidden, {norm(rows, x, scale_), {}, nullptr, true});
  if (layer.down.width) linear(layer.down, rows, hidden, x, {nullptr, x});
}

// Only the last layer's last rows are read.
int Transformer::rows_wanted(const DecoderLayer& layer) const {
  const Config& config = w_.config;
  return config.horizon + (&layer == &w_.decoder.back() ? 1 : config.rules.history);
}

Rows Transformer::decode(const uint8_t* tokens, int given, int windows, Rows memory) {
  const int asked_width = w_.model + w_.attention;
  const float* const memory_scale = norm(offsets_.back(), memory, memory_scale_);
  Rows x;
  for (const DecoderLayer& layer : w_.decoder) {
    const bool first = &layer == &w_.decoder.front();
    const int wanted = rows_wanted(layer), rows = windows * wanted;
    const Rows asked = first
                           ? pattern_rows_.rows(int64_t{patterns_.capacity()} * wanted, asked_width)
                           : asked_.rows(rows, asked_width);
    if (first) {
      const int known = number_patterns(tokens, given, windows);
      if (known < patterns_.count()) {
        ask(layer, patterns_.count() - known, embed_tokens(known), from_row(asked, known * wanted));
      }
    } else {
      ask(layer, windows, x, asked);
    }

    const Rows key_value = projected_.rows(offsets_.back(), 2 * w_.attention);
    linear(layer.cross_key_value, offsets_.back(), memory, key_value, {memory_scale});
    const Rows mixed = mixed_.rows(rows, w_.attention), queries = from_column(asked, w_.model);
    rows_.clear();
    for (int i = 0; i < windows; ++i) {
      const int own = (first ? pattern_of_[i] : i) * wanted;
      attend(wanted, from_row(queries, own), offsets_[i + 1] - offsets_[i],
             from_row(key_value, offsets_[i]), false, from_row(mixed, i * wanted));
      for (int t = 0; t < wanted; ++t) rows_.push_back(own + t);
    }
    x = stream_.rows(rows, w_.model + w_.hidden);
    linear(layer.cross_out, rows, mixed, x, {nullptr, picked(asked, rows_)});
    feed_forward(layer.feed_forward, rows, x);
  }
  return x;
}

// Returns the number of the first that is new.
int Transformer::number_patterns(const uint8_t* tokens, int given, int windows) {
  const int64_t size = int64_t{given} * w_.config.rules.token_width();
  patterns_.prepare(windows, size);
  const int known = patterns_.count();
  pattern_of_.clear();
  for (int i = 0; i < windows; ++i) pattern_of_.push_back(patterns_.number(tokens + i * size));
  return known;
}

// Returns the records of the patterns from `first` on, with positions added.
Rows Transformer::embed_tokens(int first) {
  const int width = w_.config.rules.token_width(), unknown = width;
  const int length = w_.config.rules.history + w_.config.horizon;
  const auto given = static_cast<int>(patterns_.size() / width);
  const Rows all = token_records_.rows((patterns_.count() - first) * length, w_.record());
  for (int pattern = first, row = 0; pattern < patterns_.count(); ++pattern) {
    const uint8_t* flags = patterns_[pattern];
    for (int t = 0; t < length; ++t) {
      const Rows out = from_row(all, row++);
      ConstRows base = from_row(w_.decoder_positions.rows(nullptr), t);
      const auto add = [&](int32_t token) {
        kernels_.sum({1, w_.record(), base, w_.tokens.rows(&token), nullptr, nullptr, out});
        base = out;
      };
      for (int token = 0; t < given && token < width; ++token) {
        if (*flags++) add(token);
      }
      if (base.base != out.base) add(unknown);
    }
  }
  return all;
}

// For each sequence's wanted rows: the residual stream after causal self-attention, and beside it
// the queries of the cross-attention.
void Transformer::ask(const DecoderLayer& layer, int sequences, Rows x, Rows out) {
  const int wanted = rows_wanted(layer), rows = sequences * wanted;
  const int length = w_.config.rules.history + w_.config.horizon, qkv_width = 3 * w_.attention;
  const bool first = &layer == &w_.decoder.front();
  const Linear& projection = layer.attention.query_key_value;
  const float* const scale = norm(sequences * length, x, scale_);
  const Rows all = projected_.rows(first ? length : sequences * length, qkv_width);
  if (!first) linear(projection, sequences * length, x, all, {scale});

  const Rows mixed = mixed_.rows(rows, w_.attention);
  rows_.clear();
  for (int i = 0; i < sequences; ++i) {
    const int row = i * length;
    const Rows qkv = first ? all : from_row(all, row);
    if (first) {
      kernels_.sum({length,
                    qkv_width,
                    from_column(from_row(x, row), w_.model),
                    {w_.zeros.values.data()},
                    scale + row,
                    projection.bias.values.data(),
                    qkv});
    }
    attend(wanted, from_row(qkv, length - wanted), length, from_column(qkv, w_.attention), true,
           from_row(mixed, i * wanted));
    for (int t = length - wanted; t < length; ++t) rows_.push_back(row + t);
  }
  linear(layer.attention.out, rows, mixed, out, {nullptr, picked(x, rows_)});
  linear(layer.cross_query, rows, out, from_column(out, w_.model), {norm(rows, out, scale_)});
}

}  // namespace vrf
