# As ../bridge.py, for an image without Python: `perl bridge.pl PORT SOCKET|HOST COMMAND...`
use strict;
use IO::Socket::INET;
use IO::Socket::UNIX;

my ($port, $place, @command) = @ARGV;
my $listener = IO::Socket::INET->new(LocalAddr => "127.0.0.1:$port", Listen => 128, ReuseAddr => 1) or die "$!\n";
if (fork) {
    exec @command or die "$!\n";
}
$SIG{CHLD} = "IGNORE";
while (1) {
    my $inside = $listener->accept or next;
    next if fork;
    my $outside = $place =~ m{^/} ? IO::Socket::UNIX->new(Peer => $place) : IO::Socket::INET->new("$place:$port");
    exit unless $outside;
    my ($source, $sink) = fork ? ($inside, $outside) : ($outside, $inside);
    while (sysread $source, my $data, 65536) {
        print $sink $data or last;
    }
    shutdown $sink, 1;
    exit;
}
