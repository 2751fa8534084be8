// Command kfake runs franz-go's fake cluster, with three nodes, as a process of its own.
package main

import (
	"fmt"
	"log"
	"strings"

	"github.com/twmb/franz-go/pkg/kfake"
)

func main() {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(3))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("{\"bootstrap\":%q}\n", strings.Join(cluster.ListenAddrs(), ","))
	select {}
}
