// Drives the Go client that the argument names. The protocol is in ../README.md.
package main

import (
	"bufio"
	"fmt"
	"log"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/IBM/sarama"
)

const pollTime = 100 * time.Millisecond

type driver interface {
	open(options map[string]string) error
	create(topic string, partitions int32, replicas int16) error
	begin() error
	commit() (committed bool, err error)
	abort() error
	send(topic string, partition int32, value string) (offset int64, err error)
	stage(partition int32, offset int64) error
	poll() (records []string, err error)
	assigned() int
	close()
}

var drivers = map[string]func() driver{
	"franz-go":      func() driver { return &franzDriver{} },
	"sarama":        func() driver { return &saramaDriver{version: sarama.DefaultVersion} },
	"sarama-newest": func() driver { return &saramaDriver{version: sarama.MaxVersion} },
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	for {
		connection, err := listener.Accept()
		if err != nil {
			log.Fatal(err)
		}
		go serve(connection, drivers[os.Args[1]]())
	}
}

func serve(connection net.Conn, d driver) {
	defer connection.Close()
	defer d.close()
	requests := bufio.NewScanner(connection)
	requests.Buffer(nil, 1<<20)
	for requests.Scan() {
		if result, err := handle(d, strings.Fields(requests.Text())); err != nil {
			fmt.Fprintln(connection, "error", strings.ReplaceAll(err.Error(), "\n", " "))
		} else {
			fmt.Fprintln(connection, "ok", result)
		}
	}
}

func handle(d driver, words []string) (any, error) {
	number := func(index int) int64 {
		parsed, err := strconv.ParseInt(words[index], 10, 64)
		if err != nil {
			log.Fatal(err)
		}
		return parsed
	}
	switch words[0] {
	case "open":
		options := map[string]string{}
		for _, word := range words[1:] {
			key, value, _ := strings.Cut(word, "=")
			options[key] = value
		}
		return "", d.open(options)
	case "create":
		return "", d.create(words[1], int32(number(2)), int16(number(3)))
	case "begin":
		return "", d.begin()
	case "commit":
		if committed, err := d.commit(); !committed {
			return "aborted", err
		}
		return "", nil
	case "abort":
		return "", d.abort()
	case "send":
		return d.send(words[1], int32(number(2)), words[3])
	case "stage":
		return "", d.stage(int32(number(1)), number(2))
	case "poll":
		records, err := d.poll()
		return strings.Join(records, " "), err
	case "assigned":
		return d.assigned(), nil
	}
	return nil, fmt.Errorf("unknown request %s", words[0])
}

func describe(partition int32, offset int64, value []byte) string {
	return fmt.Sprintf("%d:%d:%s", partition, offset, value)
}
