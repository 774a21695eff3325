// A plan lists the work that some key frames bring: nodes (a box), links (a pair with both boxes)
// and windows (a forecast). The C++ model and PyTorch both run plans, so they cannot disagree about
// who is paired with whom or what is known when.
//
// A *serial* numbers the nodes, or the links, of all the plans of one scene; an *index* counts
// within one plan. -1 means absent.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace vrf {

// What a model demands of a plan.
//
// A *token* says what is known of a pair at a key frame: one byte for each predicate and a last one
// for `none`. All zeros is `unknown`.
struct Rules {
  int history = 0;
  int predicates = 0;
  int categories = 0;
  std::vector<uint8_t> pairs;  // [subject category][object category]: whether to forecast it
  bool multi_label = false;    // whether several predicates can hold at once
  bool has_none = false;       // whether the model has learnt what `none` means

  int token_width() const { return predicates + 1; }
  int outputs() const { return predicates + (has_none && !multi_label); }
  bool allows(int subject, int object) const {
    return pairs[static_cast<size_t>(subject) * categories + object];
  }
};

// How far from the origin a corner may lie, in frame diagonals.
constexpr float kMaxDiagonals = 1000;

// Corners, in units of the frame's diagonal.
struct NodeBoxes {
  float now[4];
  float before[4];   // one slot earlier
  float has_before;  // 1 or 0
};

struct Node {
  NodeBoxes boxes;
  int32_t category;
  int32_t track;
  int32_t visual;    // row of the visual features
  int64_t previous;  // serial of this track's node one slot earlier
};

struct Link {
  int32_t subject;    // node index
  int32_t object;     // node index
  int32_t union_box;  // index into Plan::unions, shared by both directions
  int32_t embed;      // 0 if the link only feeds the next key frame's temporal edge
  int64_t previous;   // serial of this pair's link one slot earlier
};

struct UnionBox {
  int32_t link;    // index of the first link that has it
  int32_t visual;  // row of the visual features
};

// The nodes and links of one key frame.
struct Group {
  int32_t node_begin, node_end;
  int32_t link_begin, link_end;
};

struct PairAt {
  int32_t key_frame;
  int32_t subject;  // track
  int32_t object;   // track
  int32_t seen;     // the last key frame that had both boxes
};

struct Plan {
  std::vector<Node> nodes;
  std::vector<Link> links;
  std::vector<UnionBox> unions;
  std::vector<Group> groups;

  std::vector<PairAt> windows;
  std::vector<int64_t> window_links;   // [window][history] link serials, oldest first
  std::vector<uint8_t> window_tokens;  // [window][history][token width]

  // Every known token, with or without a window: the targets of training and scoring.
  bool keep_labels = false;
  std::vector<PairAt> labels;
  std::vector<uint8_t> label_tokens;  // [label][token width]

  // Serials of nodes[0] and links[0].
  int64_t first_node = 0, first_link = 0;
  // The lowest serials that this plan or a later one can name as `previous`, and in a window.
  int64_t oldest_node = 0, oldest_link = 0, oldest_window_link = 0;

  // From these nodes and unions on. `row` takes two tracks, or for a node one track twice.
  template <class Row>
  void name_visual_rows(size_t node, size_t union_box, Row row) {
    for (; node < nodes.size(); ++node)
      nodes[node].visual = row(nodes[node].track, nodes[node].track);
    for (; union_box < unions.size(); ++union_box) {
      const Link& link = links[unions[union_box].link];
      unions[union_box].visual = row(nodes[link.subject].track, nodes[link.object].track);
    }
  }

  // Keeps the memory.
  void clear() {
    nodes.clear();
    links.clear();
    unions.clear();
    groups.clear();
    windows.clear();
    window_links.clear();
    window_tokens.clear();
    labels.clear();
    label_tokens.clear();
    first_node = first_link = oldest_node = oldest_link = oldest_window_link = 0;
  }
};

}  // namespace vrf
