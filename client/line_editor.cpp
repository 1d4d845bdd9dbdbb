#include "client/line_editor.h"

#include <histedit.h>
#include <langinfo.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <csignal>

#include "client/standard_streams.h"
#include "core/text/display_width.h"
#include "core/text/printable.h"
#include "core/text/utf8.h"
#include "migrate/tool/environment.h"

namespace varve::client {
namespace {

constexpr wchar_t kCtrlC = 3;
constexpr wchar_t kCtrlZ = 26;
constexpr std::wstring_view kPasteEnd = L"\x1b[201~";
constexpr size_t kMostListed = 120;

struct Binding {
  const wchar_t* keys;
  const wchar_t* action;
};

// Beyond libedit's Emacs keys: these are the ones that readline has taught everybody.
constexpr Binding kBindings[] = {
    {L"^I", L"complete-word"},           {L"\\e[200~", L"take-paste"},   {L"^R", L"em-inc-search-prev"},
    {L"^W", L"ed-delete-prev-word"},     {L"\\e[1;5D", L"ed-prev-word"}, {L"\\e[1;5C", L"em-next-word"},
    {L"\\e[3~", L"ed-delete-next-char"}, {L"\\e[1~", L"ed-move-to-beg"}, {L"\\e[4~", L"ed-move-to-end"},
};

// SQL is UTF-8, and in any other locale libedit drops the characters that it does not know.
EditLine* new_editor(FILE* screen) {
  std::setlocale(LC_CTYPE, "");
  if (std::string_view(nl_langinfo(CODESET)) != "UTF-8") std::setlocale(LC_CTYPE, "C.UTF-8");
  return el_init("varve", stdin, screen, stderr);
}

// Nothing at the end of the input, or after SIGTERM. Bytes that are not UTF-8 are skipped.
std::optional<wchar_t> read_character() try {
  FileInput keyboard;
  std::mbstate_t state{};
  for (char byte = 0; keyboard.read(&byte, 1) == 1;) {
    wchar_t character = 0;
    const size_t outcome = std::mbrtowc(&character, &byte, 1, &state);
    if (outcome <= 1) return character;
    if (outcome == static_cast<size_t>(-1)) state = {};
  }
  return std::nullopt;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

LineEditor::LineEditor(Completer completer, size_t history_entries)
    : completer_(std::move(completer)),
      screen_(is_terminal(STDOUT_FILENO) ? stdout : stderr),
      history_(history_init(), history_end),
      editor_(new_editor(screen_), el_end) {
  if (!history_ || !editor_) throw Error(ErrorCode::CANNOT_OPEN_FILE, "libedit cannot use this terminal");
  HistEvent event;
  history(history_.get(), &event, H_SETSIZE, static_cast<int>(history_entries));
  history(history_.get(), &event, H_SETUNIQUE, 1);

  EditLine* editor = editor_.get();
  el_set(editor, EL_CLIENTDATA, this);
  el_set(editor, EL_HIST, history, history_.get());
  el_set(editor, EL_PROMPT, +[](EditLine* self) { return owner_of(self).prompt_.data(); });
  el_set(editor, EL_EDITOR, "emacs");
  el_source(editor, nullptr);
  bind_keys();
}

LineEditor& LineEditor::owner_of(EditLine* editor) {
  void* owner = nullptr;
  el_get(editor, EL_CLIENTDATA, &owner);
  return *static_cast<LineEditor*>(owner);
}

void LineEditor::bind_keys() {
  EditLine* editor = editor_.get();
  // Ctrl-C and Ctrl-Z arrive as keys. libedit's own handlers would send every signal on to the whole process group.
  el_set(editor, EL_SETTY, "-d", "-isig", nullptr);
  el_wset(editor, EL_GETCFN, +[](EditLine* self, wchar_t* key) { return owner_of(self).read_key(*key); });
  el_wset(
      editor, EL_ADDFN, L"complete-word", L"", +[](EditLine* self, wint_t) { return owner_of(self).complete_word(); });
  el_wset(editor, EL_ADDFN, L"take-paste", L"", +[](EditLine* self, wint_t) { return owner_of(self).take_paste(); });
  for (const auto& [keys, action] : kBindings) el_wset(editor, EL_BIND, keys, action, nullptr);
}

LineEditor::Line LineEditor::read(std::string prompt) {
  prompt_ = std::move(prompt);
  was_interrupted_ = false;
  mark_pastes(true);
  int size = 0;
  const char* text = el_gets(editor_.get(), &size);
  mark_pastes(false);
  if (was_interrupted_) return {.ending = Ending::interrupt};
  if (!text) return {.ending = Ending::end_of_input};
  return {.text = text};
}

void LineEditor::remember(const std::string& entry) {
  HistEvent event;
  history(history_.get(), &event, H_ENTER, entry.c_str());
}

// Returns how many keys it read.
int LineEditor::read_key(wchar_t& key) {
  std::optional<wchar_t> character = read_character();
  for (; character == kCtrlZ; character = read_character()) suspend();
  if (!character) return 0;
  el_resize(editor_.get());
  was_interrupted_ |= character == kCtrlC;
  key = character == kCtrlC ? L'\n' : *character;  // That ends the line, and any search.
  return 1;
}

void LineEditor::suspend() {
  mark_pastes(false);
  el_set(editor_.get(), EL_PREP_TERM, 0);
  // The whole job stops, as the terminal would have it. Only raise() is sure to stop this thread before it goes on.
  const auto handler = std::signal(SIGTSTP, SIG_IGN);
  kill(0, SIGTSTP);
  std::signal(SIGTSTP, handler);
  std::raise(SIGTSTP);
  el_set(editor_.get(), EL_PREP_TERM, 1);
  mark_pastes(true);
  el_set(editor_.get(), EL_REFRESH);
}

void LineEditor::mark_pastes(bool is_on) {
  if (environment_variable("TERM") != "dumb") std::fputs(is_on ? "\x1b[?2004h" : "\x1b[?2004l", screen_);
  std::fflush(screen_);
}

unsigned char LineEditor::take_paste() {
  std::wstring text;
  wchar_t previous = 0;
  for (wchar_t key = 0; !text.ends_with(kPasteEnd); previous = key) {
    if (el_wgetc(editor_.get(), &key) != 1 || was_interrupted_) return CC_EOF;
    if (previous != L'\r' || key != L'\n') text += key == L'\r' ? L'\n' : key;
  }
  text.resize(text.size() - kPasteEnd.size());
  el_winsertstr(editor_.get(), text.c_str());
  return CC_REFRESH;
}

unsigned char LineEditor::complete_word() {
  const LineInfo& line = *el_line(editor_.get());
  const std::string before(line.buffer, line.cursor);
  const Completion completion = completer_(before, std::string(line.cursor, line.lastchar));
  if (completion.choices.empty()) {
    if (!completion.typed.empty()) return CC_ERROR;
    el_insertstr(editor_.get(), "\t");  // It indents, or parts the fields of a row.
    return CC_REFRESH;
  }
  const std::string common = completion.common_start();
  if (completion.choices.size() > 1 && common.size() <= completion.typed.size()) {
    list(completion.choices);
    el_set(editor_.get(), EL_REFRESH);
    return CC_NORM;
  }
  el_deletestr(editor_.get(), static_cast<int>(count_code_points(completion.typed)));
  el_insertstr(editor_.get(), common.c_str());
  return CC_REFRESH;
}

void LineEditor::list(const Words& choices) {
  Words shown;
  size_t column_width = 0;
  for (size_t i = 0; i < std::min(choices.size(), kMostListed); ++i) {
    column_width = std::max(column_width, display_width(shown.emplace_back(printable(choices[i]))) + 2);
  }
  int screen_width = 0;
  el_get(editor_.get(), EL_GETTC, "co", &screen_width, nullptr);
  const size_t columns = std::max<size_t>(screen_width / column_width, 1);

  std::string text = "\n";
  for (size_t i = 0; i < shown.size(); ++i) {
    const bool ends_row = (i + 1) % columns == 0 || i + 1 == shown.size();
    text += shown[i] + (ends_row ? "\n" : std::string(column_width - display_width(shown[i]), ' '));
  }
  if (shown.size() < choices.size()) text += fmt::format("and {} more\n", choices.size() - shown.size());
  std::fputs(text.c_str(), screen_);
}

}  // namespace varve::client
