// Usage: check ADDRESS DATABASE. Copies `source` to `copy` once with each kind of compression.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"reflect"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
)

var ctx = context.Background()

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func expect(got any, wanted string) {
	if !strings.Contains(fmt.Sprint(got), wanted) {
		log.Panicf("%v lacks %s", got, wanted)
	}
}

func copyEveryType(conn clickhouse.Conn) {
	rows := must(conn.Query(ctx, "SELECT * FROM source ORDER BY id"))
	var all [][]any
	for rows.Next() {
		var pointers, values []any
		for _, column := range rows.ColumnTypes() {
			pointers = append(pointers, reflect.New(column.ScanType()).Interface())
		}
		check(rows.Scan(pointers...))
		for _, pointer := range pointers {
			values = append(values, reflect.ValueOf(pointer).Elem().Interface())
		}
		all = append(all, values)
	}
	check(rows.Err())
	expect(all[1], "yes many 00112233-4455-6677-8899-aabbccddeeff 192.0.2.1 2001:db8::1")

	batch := must(conn.PrepareBatch(ctx, "INSERT INTO copy"))
	for _, values := range all {
		check(batch.Append(values...))
	}
	check(batch.Send())
}

func bindParameters(conn clickhouse.Conn) {
	var text string
	named := clickhouse.Context(ctx, clickhouse.WithParameters(clickhouse.Parameters{"n": "41"}))
	check(conn.QueryRow(named, "SELECT toString({n:UInt8} + 1)").Scan(&text))
	expect(text, "42")
	check(conn.QueryRow(ctx, "SELECT concat(?, toString(?))", "it's ", []int{1, 2}).Scan(&text))
	expect(text, "it's [1,2]")

	table := must(ext.NewTable("sent", ext.Column("word", "String")))
	check(table.Append("outside"))
	check(conn.QueryRow(clickhouse.Context(ctx, clickhouse.WithExternalTable(table)), "SELECT word FROM sent").Scan(&text))
	expect(text, "outside")
}

func seeErrors(conn clickhouse.Conn) {
	_, err := conn.Query(ctx, "SELECT * FROM absent")
	expect(err, "absent does not exist")
	expect(conn.Exec(ctx, "DROP TABLE absent"), "absent does not exist")

	rows := must(conn.Query(ctx, "SELECT number, throwIf(number = 900000, 'too late') FROM numbers(1000000)"))
	for rows.Next() {
	}
	expect(rows.Err(), "too late")
}

func main() {
	for _, method := range []clickhouse.CompressionMethod{
		clickhouse.CompressionNone, clickhouse.CompressionLZ4, clickhouse.CompressionZSTD,
		clickhouse.CompressionGZIP, clickhouse.CompressionDeflate, clickhouse.CompressionBrotli,
	} {
		log.Print("Compression: ", method)
		conn := must(clickhouse.Open(&clickhouse.Options{
			Protocol:    clickhouse.HTTP,
			Addr:        []string{os.Args[1]},
			Auth:        clickhouse.Auth{Database: os.Args[2]},
			Compression: &clickhouse.Compression{Method: method, Level: 3},
		}))
		check(conn.Ping(ctx))
		expect(must(conn.ServerVersion()), "26.7")
		empty := must(conn.Query(ctx, "SELECT * FROM source WHERE id = 1"))
		expect(empty.Next(), "false")
		check(empty.Close())
		copyEveryType(conn)
		bindParameters(conn)
		seeErrors(conn)
		check(conn.Close())
	}
}
