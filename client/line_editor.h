// client/line_editor.h: reads lines from the terminal, with libedit's editing, history and search.
//
// Pasted text is taken as it is: its tabs complete nothing, and its line ends run nothing.
#pragma once

#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "client/completion.h"

struct editline;
struct history;

namespace varve::client {

class LineEditor {
 public:
  // It gets the line on either side of the cursor, and must not throw.
  using Completer = std::function<Completion(std::string_view before, std::string_view after)>;

  enum class Ending { enter, interrupt, end_of_input };

  struct Line {
    std::string text;  // With its line end.
    Ending ending = Ending::enter;
  };

  LineEditor(Completer completer, size_t history_entries);

  Line read(std::string prompt);
  void remember(const std::string& entry);

 private:
  static LineEditor& owner_of(editline* editor);

  void bind_keys();
  int read_key(wchar_t& key);
  void suspend();
  void mark_pastes(bool is_on);
  unsigned char take_paste();
  unsigned char complete_word();
  void list(const Words& choices);

  const Completer completer_;
  FILE* const screen_;
  const std::unique_ptr<struct history, void (*)(struct history*)> history_;
  const std::unique_ptr<editline, void (*)(editline*)> editor_;
  std::string prompt_;
  bool was_interrupted_ = false;
};

}  // namespace varve::client
