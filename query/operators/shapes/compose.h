// query/operators/shapes/compose.h: sources that are put together from other sources or from functions.
#pragma once

#include <functional>
#include <vector>

#include "core/run/source.h"

namespace varve {

// UNION ALL: the rows of each input in turn. All inputs have the same columns.
SourcePtr make_concatenation(std::vector<SourcePtr> inputs);

// Gives chunks that are not empty, and then nothing.
using ChunkGenerator = std::function<std::optional<Chunk>()>;

// Each morsel is what a generator gives, cut to the usual size. `make_generator` is called from any thread.
SourcePtr make_generated(size_t morsels, std::function<ChunkGenerator(size_t morsel)> make_generator);

// Starts `source` and gives its chunks in order, computed by the calling thread alone.
ChunkGenerator read_alone(SourcePtr source);

// Turns a chunk into any number of chunks, made one at a time so that memory stays bounded.
using ChunkExpander = std::function<ChunkGenerator(Chunk)>;

// Runs on all workers, and keeps the order. `make_expander` is called once for each cursor, from any thread.
SourcePtr make_expansion(SourcePtr input, std::function<ChunkExpander()> make_expander);

// Starts `source` and returns all its chunks, in order.
std::vector<Chunk> read_all(Source& source, const Execution& execution);

}  // namespace varve
