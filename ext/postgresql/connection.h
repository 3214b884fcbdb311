// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <libpq-fe.h>

#include <string>
#include <vector>

#include "npu/base/error.h"
#include "npu/base/handle.h"
#include "npu/base/text.h"

namespace npu {

class Rows {
 public:
  explicit Rows(PGresult* result) : result_(result) {}

  int size() const { return PQntuples(result_.get()); }
  /// Queries must return text or bytea columns, whose binary form is just their bytes.
  std::string at(int row, int column) const {
    if (row >= size()) throw Error("the table gst_npu_gallery is empty");
    return {PQgetvalue(result_.get(), row, column),
            static_cast<size_t>(PQgetlength(result_.get(), row, column))};
  }
  int64_t integer(int row, int column) const { return std::stoll(at(row, column)); }
  int changes() const { return parse_number<int>(PQcmdTuples(result_.get())).value_or(0); }
  bool failed() const {
    return PQresultStatus(result_.get()) != PGRES_COMMAND_OK &&
           PQresultStatus(result_.get()) != PGRES_TUPLES_OK;
  }

 private:
  Handle<PGresult, PQclear> result_;
};

/// A connection to PostgreSQL with a time limit on every wait. libpq's blocking calls would wait
/// forever for a server that is frozen but keeps its socket open.
class Connection {
 public:
  /// `name` is the address without its password, for messages. Throws for a malformed address.
  Connection(std::string address, std::string name);

  /// Begins a transaction. Connects first if there is no working connection.
  void begin(const char* statement);
  /// Runs one statement. Its parameters and results are in binary form.
  Rows query(const std::string& sql, const std::vector<std::string>& parameters = {});
  /// Runs any number of statements.
  void execute(const char* sql);

 private:
  /// Waits for the result of what was just sent. `sent` is what the sending function returned.
  Rows receive(int sent);
  void wait_for_socket(short events);
  [[noreturn]] void fail() const;

  std::string address_, name_;
  Handle<PGconn, PQfinish> connection_;
};

}  // namespace npu
