// formats/files/s3_store.h: the FileStore of one bucket. A path is a key.
#pragma once

#include "formats/files/file_store.h"
#include "formats/files/s3_address.h"

namespace varve {

std::shared_ptr<FileStore> make_s3_store(const S3Address& bucket, const S3Credentials& credentials);

}  // namespace varve
