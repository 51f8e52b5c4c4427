// Command bareecho is the benchmark's upper limit for HTTP: an Echo handler that reads a produce request, stores
// nothing, and gives a fixed answer. Its argument is the address to listen on.
package main

import (
	"io"
	"log"
	"net/http"
	"os"

	"github.com/labstack/echo/v4"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: bareecho HOST:PORT")
	}
	answer := []byte(`{"records":[{"partition":0,"offset":0}],"duplicate":false}`)
	e := echo.New()
	e.HideBanner = true
	e.POST("/v1/topics/:topic/records", func(c echo.Context) error {
		if _, err := io.Copy(io.Discard, c.Request().Body); err != nil {
			return err
		}
		return c.JSONBlob(http.StatusOK, answer)
	})
	log.Fatal(e.Start(os.Args[1]))
}
